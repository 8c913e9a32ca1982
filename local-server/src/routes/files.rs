//! `/files/*` and `/browser/files/*`, streamed in both directions.

use super::{App, header, respond, set_headers};
use crate::files::{BUFFER_BYTES, FileInfo, MAX_FILE_BYTES, TooLarge, is_file_id};
use anyhow::Result;
use axum::body::Body;
use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::{Multipart, Path, State};
use axum::http::HeaderMap;
use axum::response::Response;
use browser_mcp_protocol::http;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use std::sync::Arc;
use tokio_util::io::ReaderStream;

/// The largest file, and room for the form around it.
pub const MAX_FORM_BYTES: usize = MAX_FILE_BYTES as usize + (1 << 20);
const EXPECTED_FORM: &str = "send multipart/form-data with a field named \"file\"";

pub async fn upload(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    form: Result<Multipart, MultipartRejection>,
) -> Response {
    let declared = header(&headers, "content-length").and_then(|length| length.parse::<usize>().ok());
    if declared.is_some_and(|length| length > MAX_FORM_BYTES) {
        return failure(413, &TooLarge.to_string());
    }
    let Ok(form) = form else { return failure(400, EXPECTED_FORM) };
    match store(&app, form).await {
        Ok(Some(file)) => respond(http::Response::json(200, &json!({"ok": true, "file": file}))),
        Ok(None) => failure(400, EXPECTED_FORM),
        Err(error) => {
            let of_form = error.downcast_ref::<MultipartError>().map(|error| error.status().as_u16());
            let status = if error.is::<TooLarge>() { 413 } else { of_form.unwrap_or(500) };
            failure(status, &format!("{error:#}"))
        }
    }
}

async fn store(app: &App, mut form: Multipart) -> Result<Option<FileInfo>> {
    while let Some(mut field) = form.next_field().await? {
        if field.name() == Some("file") {
            let mut upload =
                app.files.begin(field.file_name().unwrap_or_default(), field.content_type().unwrap_or_default())?;
            while let Some(chunk) = field.chunk().await? {
                upload.write(&chunk).await?;
            }
            return app.files.finish(upload).await.map(Some);
        }
    }
    Ok(None)
}

pub async fn download(State(app): State<Arc<App>>, Path(id): Path<String>) -> Response {
    if !is_file_id(&id) {
        return failure(400, "a file id is 12 lowercase hex digits");
    }
    let Some((info, file)) = app.files.get(&id).await else {
        return failure(404, "no such file; files last 24 hours");
    };
    let mut response = Response::new(Body::from_stream(ReaderStream::with_capacity(file, BUFFER_BYTES)));
    // A stored page must never run on this origin, which may call /mcp.
    let headers = [
        ("content-type", info.mimetype.as_str()),
        ("content-length", &info.size.to_string()),
        ("content-disposition", &attachment(&info.name)),
        ("content-security-policy", "sandbox; default-src 'none'"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cache-control", "private, no-store"),
    ];
    set_headers(&mut response, headers);
    response
}

fn attachment(name: &str) -> String {
    let plain = name.replace(|letter| !matches!(letter, ' '..='~') || "\"\\%".contains(letter), "_");
    format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

fn failure(status: u16, message: &str) -> Response {
    respond(http::Response::json(status, &json!({"ok": false, "error": message})))
}
