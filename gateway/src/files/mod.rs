//! The file API and its pages. Bytes stream between the client and R2; each device's `Shelf` keeps the books.

mod download;
mod ledger;
mod pages;
mod shelf;
mod terms;
mod upload;

use crate::incoming::{Failure, Incoming, Outcome, json, settle};
use crate::runtime::now;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use browser_mcp_protocol::{Secret, http, tunnel};
use ledger::{Command, Listing, Record, Status};
use serde::Deserialize;
use serde_json::{Value, json};
use shelf::ShelfStub;
use terms::Limits;
use worker::{Bucket, Env, Method, js_sys};

const BUCKET: &str = "FILES";

/// What the tunnel tells a device about this store.
pub fn services(env: &Env) -> Vec<String> {
    env.bucket(BUCKET).map(|_| tunnel::FILE_API.into()).into_iter().collect()
}

/// Whoever gets a removed device's ID next must not inherit its files.
pub async fn remove_all(env: &Env, device: &str) -> Outcome<()> {
    if env.bucket(BUCKET).is_err() {
        return Ok(());
    }
    ShelfStub::new(env, device)?.ask(Command::RemoveAll).await
}

/// A request to `/api/files` or `/files`.
struct Files<'a, 'env> {
    incoming: &'a mut Incoming<'env>,
    bucket: Bucket,
    limits: Limits,
}

impl<'env> Incoming<'env> {
    pub async fn files_api(&mut self, path: &[&str]) -> Outcome {
        finish(async { self.files()?.api(path).await }.await)
    }

    pub async fn files_page(&mut self, path: &[&str]) -> Outcome {
        finish(crate::pages::for_people(async { self.files()?.page(path).await }.await))
    }

    fn files(&mut self) -> Outcome<Files<'_, 'env>> {
        let missing = |_| Failure::new(503, "file storage is not configured: bind an R2 bucket as FILES");
        let bucket = self.env.bucket(BUCKET).map_err(missing)?;
        let limits = Limits::read(self.env)
            .map_err(|fault| Failure::new(500, &format!("the gateway is misconfigured: {fault}")))?;
        Ok(Files { incoming: self, bucket, limits })
    }
}

fn finish(outcome: Outcome) -> Outcome {
    let response = settle(outcome)?;
    response.headers().set("referrer-policy", "no-referrer")?;
    response.headers().set("x-content-type-options", "nosniff")?;
    if response.status_code() == 401 {
        response.headers().set("www-authenticate", r#"Basic realm="Device ID and token", charset="UTF-8""#)?;
    }
    Ok(response)
}

impl Files<'_, '_> {
    async fn api(&mut self, path: &[&str]) -> Outcome {
        let not_allowed = |methods| Err(http::Response::method_not_allowed(methods).into());
        match (self.incoming.request.method(), path) {
            (Method::Get, []) => self.list().await,
            (Method::Post, []) => self.upload_whole().await,
            (_, []) => not_allowed("GET, POST"),
            (Method::Post, ["uploads"]) => self.begin_parts().await,
            (Method::Get | Method::Head, [id]) => self.download(file_id(id)?).await,
            (Method::Delete, [id]) => {
                let removed: bool = self.own_shelf().await?.ask(Command::Remove(file_id(id)?.into())).await?;
                json(200, &json!({"ok": true, "removed": removed}))
            }
            (_, [_]) => not_allowed("GET, HEAD, DELETE"),
            (Method::Put, [id, "parts", number]) => self.upload_part(file_id(id)?, number).await,
            (Method::Put, [id, "key"]) => self.set_key(file_id(id)?).await,
            (_, [_, "parts", _] | [_, "key"]) => not_allowed("PUT"),
            (Method::Post, [id, "complete"]) => self.complete_parts(file_id(id)?).await,
            (_, [_, "complete"]) => not_allowed("POST"),
            _ => Err(Failure::not_found()),
        }
    }

    async fn list(&self) -> Outcome {
        let Listing { files, bytes } = self.own_shelf().await?.ask(Command::List).await?;
        let files: Vec<Value> = files.iter().map(|file| self.describe(file)).collect();
        json(200, &json!({"files": files, "usage": {"files": files.len(), "bytes": bytes}, "limits": self.limits}))
    }

    async fn set_key(&mut self, id: &str) -> Outcome {
        #[derive(Deserialize)]
        struct Change {
            key: Value,
        }
        let shelf = self.own_shelf().await?;
        let key = match self.incoming.json_body::<Change>().await?.key {
            Value::Null => None,
            key => Some(terms::key_digest(id, key.as_str().unwrap_or_default())?),
        };
        self.announce(200, &shelf.ask(Command::SetKey(id.into(), key)).await?)
    }

    /// The device whose own token the request carries. No other token opens the files.
    async fn owner(&self) -> Outcome<String> {
        let header = |name| self.incoming.header(name);
        let named = header("x-device-id").zip(header("x-device-token"));
        let (id, token) =
            named.or_else(|| basic(&header("authorization")?)).ok_or_else(http::Response::unauthorized)?;
        // A browser repeats a Basic login by itself, whichever site makes the request.
        if !header("origin").is_some_and(|origin| http::is_extension_origin(&origin)) {
            self.incoming.require_own_origin()?;
        }
        self.incoming.require_device_token(id.trim(), &Secret::new(token.trim())).await?;
        Ok(id.trim().into())
    }

    async fn own_shelf(&self) -> Outcome<ShelfStub> {
        Ok(ShelfStub::new(self.incoming.env, &self.owner().await?)?)
    }

    fn announce(&self, status: u16, file: &Record) -> Outcome {
        json(status, &json!({"ok": true, "file": self.describe(file)}))
    }

    fn describe(&self, file: &Record) -> Value {
        let Record { id, name, content_type, .. } = file;
        let origin = &self.incoming.origin;
        json!({
            "id": id, "name": name, "size": file.size, "content_type": content_type,
            "created_at": iso_time(file.created_at), "expires_at": iso_time(file.deadline()),
            "expires_in_ms": file.deadline().saturating_sub(now()),
            "status": if file.status == Status::Ready { "ready" } else { "uploading" },
            "protected": file.key.is_some(),
            "download_url": format!("{origin}/api/files/{id}"), "page_url": format!("{origin}/files/{id}"),
        })
    }
}

fn basic(authorization: &str) -> Option<(String, String)> {
    let (_, encoded) =
        authorization.trim().split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    pair.split_once(':').map(|(id, token)| (id.into(), token.into()))
}

fn file_id(text: &str) -> Outcome<&str> {
    if tunnel::is_file_id(text) { Ok(text) } else { Err(Failure::new(400, "a file id is 32 lowercase hex digits")) }
}

fn iso_time(ms: u64) -> String {
    js_sys::Date::new(&(ms as f64).into()).to_iso_string().into()
}

fn data_key(id: &str) -> String {
    format!("v1/{id}/data")
}

/// An object that holds the ID of the file's device, as a link to a file names none.
fn owner_key(id: &str) -> String {
    format!("v1/{id}/owner")
}
