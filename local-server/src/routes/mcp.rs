//! `/mcp`: Streamable HTTP, handed to the relay core.

use super::{App, header, query, read_body, respond, set_headers};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::Response;
use browser_mcp_protocol::http::{self, Head};
use browser_mcp_protocol::relay::ClientEvent;
use browser_mcp_protocol::tunnel::Grant;
use std::convert::Infallible;
use std::sync::Arc;
use tokio::sync::mpsc::UnboundedReceiver;

pub async fn serve(State(app): State<Arc<App>>, request: Request) -> Response {
    let toolset = query(request.uri(), "tools").filter(|name| !name.trim().is_empty());
    let toolset = toolset.as_deref().or(app.default_toolset.as_deref());
    let head = Head::new(|name| header(request.headers(), name), toolset, Grant::owner());
    let events = match *request.method() {
        Method::POST => match read_body(request.into_body(), app.max_body_bytes).await {
            Ok(Some(body)) => app.hub.post(&head, &body),
            Ok(None) => return respond(http::Response::too_large(app.max_body_bytes)),
            Err(error) => return respond(http::Response::error(400, &format!("the body was cut short: {error}"))),
        },
        Method::DELETE => return respond(app.hub.run(|relay, now| relay.delete(&head, now))),
        _ => return respond(http::Response::method_not_allowed("POST, DELETE")),
    };
    reply(events).await
}

async fn reply(mut events: UnboundedReceiver<ClientEvent>) -> Response {
    if let Some(ClientEvent::Response(response)) = events.recv().await {
        return respond(response);
    }
    let stream = futures::stream::unfold(events, |mut events| async {
        match events.recv().await? {
            ClientEvent::Message(message) => Some((Ok::<_, Infallible>(http::event(&message)), events)),
            _ => None,
        }
    });
    let mut response = Response::new(Body::from_stream(stream));
    set_headers(&mut response, http::STREAM_HEADERS);
    response
}
