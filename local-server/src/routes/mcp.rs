//! `/mcp`, `/sse` and `/messages`, handed to the relay core.

use super::{App, header, query, read_body, respond, set_headers};
use crate::hub::Client;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::Response;
use browser_mcp_protocol::http::{self, Head, Route};
use browser_mcp_protocol::relay::ClientEvent;
use browser_mcp_protocol::tunnel::Grant;
use std::convert::Infallible;
use std::sync::Arc;

pub async fn serve(State(app): State<Arc<App>>, request: Request) -> Response {
    let toolset = query(request.uri(), "tools").filter(|name| !name.trim().is_empty());
    let toolset = toolset.as_deref().or(app.default_toolset.as_deref());
    let mut head = Head::new(|name| header(request.headers(), name), toolset, Grant::owner());
    head.route = match request.uri().path() {
        "/sse" | "/sse/" => Route::listen("/messages", request.uri().query()),
        "/messages" => Route::Message { stream: query(request.uri(), "session").unwrap_or_default() },
        _ => Route::Streamable,
    };
    if let Some(refusal) = head.route.refuse_method(request.method().as_str()) {
        return respond(refusal);
    }
    if request.method() == Method::DELETE {
        return respond(app.hub.run(|relay, now| relay.delete(&head, now)));
    }
    match read_body(request.into_body(), app.max_body_bytes).await {
        Ok(Some(body)) => {
            let client = app.hub.request(&head, &body);
            drop(body);
            reply(client).await
        }
        Ok(None) => respond(http::Response::too_large(app.max_body_bytes)),
        Err(error) => respond(http::Response::error(400, &format!("the body was cut short: {error}"))),
    }
}

async fn reply(mut client: Client) -> Response {
    if let Some(ClientEvent::Response(response)) = client.events.recv().await {
        return respond(response);
    }
    let stream = futures::stream::unfold(client, |mut client| async {
        Some((Ok::<_, Infallible>(client.events.recv().await?.to_sse()?), client))
    });
    let mut response = Response::new(Body::from_stream(stream));
    set_headers(&mut response, http::STREAM_HEADERS);
    response
}
