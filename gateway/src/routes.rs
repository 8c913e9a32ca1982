//! The public routes.

use crate::auth::Credentials;
use crate::device::DeviceStub;
use crate::directory;
use crate::runtime::{header, respond};
use crate::settings::Settings;
use crate::transport;
use browser_mcp_protocol::http::{self, Head};
use browser_mcp_protocol::tunnel::is_device_id;
use futures::StreamExt;
use serde_json::json;
use worker::{Env, Method, Request, Response, Result, Url};

struct Incoming<'a> {
    request: Request,
    url: Url,
    credentials: Credentials,
    settings: Settings,
    env: &'a Env,
}

pub async fn serve(mut request: Request, env: &Env) -> Result<Response> {
    let settings = match Settings::read(env) {
        Ok(settings) => settings,
        Err(fault) => {
            discard_body(&mut request).await;
            return respond(http::Response::error(500, &format!("the gateway is misconfigured: {fault}")));
        }
    };
    let url = request.url()?;
    let path = url.path().to_owned();
    let mut incoming = Incoming { credentials: Credentials::read(&request, &url), request, url, settings, env };
    let route = path.trim_matches('/');
    let response = match route.split_once('/').unwrap_or((route, "")) {
        ("mcp" | "sse" | "messages", _) => incoming.mcp(&transport::locate(&incoming.url).0).await,
        ("ws", "") => incoming.tunnel(&incoming.query("deviceId").unwrap_or_default()).await,
        ("ws", id) => incoming.tunnel(id).await,
        ("devices", "") => respond(incoming.devices().await?),
        ("", _) => {
            respond(http::Response::json(200, &json!({"name": "browser-mcp-gateway", "mcp": "/mcp/{deviceId}"})))
        }
        _ => respond(http::Response::error(404, "not found")),
    };
    discard_body(&mut incoming.request).await;
    response
}

impl Incoming<'_> {
    async fn mcp(&mut self, id: &str) -> Result<Response> {
        let origin =
            header(&self.request, "origin").filter(|origin| *origin != self.url.origin().ascii_serialization());
        let Some(origin) = origin else { return self.relay(id).await };
        if !self.settings.lists_origin(&origin) {
            return respond(forbidden_origin());
        }
        let response = match self.request.method() {
            Method::Options => respond(http::Response::empty(204))?,
            _ => self.relay(id).await?,
        };
        // A copy, as the headers of an object's response are immutable.
        let headers = response.headers().clone();
        for (name, value) in http::CORS_HEADERS.into_iter().chain([("access-control-allow-origin", origin.as_str())]) {
            headers.set(name, value)?;
        }
        Ok(response.with_headers(headers))
    }

    async fn relay(&mut self, id: &str) -> Result<Response> {
        if !is_device_id(id) {
            return respond(bad_device_id());
        }
        let Some(grant) = self.credentials.grant(&self.settings, id) else {
            return respond(http::Response::unauthorized());
        };
        let mut head = Head::new(|name| header(&self.request, name), self.query("tools").as_deref(), grant);
        head.device_token = self.settings.device_token(id).cloned();
        head.route = transport::locate(&self.url).1;
        if let Some(refusal) = head.route.refuse_method(self.request.method().as_ref()) {
            return respond(refusal);
        }
        let device = DeviceStub::new(self.env, id)?;
        match self.request.method() {
            Method::Delete => device.delete(&head).await,
            _ => {
                let limit = self.settings.limits.max_body_bytes;
                match read_body(&mut self.request, limit).await? {
                    Some(body) => device.post(&head, &body).await,
                    None => respond(http::Response::too_large(limit)),
                }
            }
        }
    }

    async fn tunnel(&self, id: &str) -> Result<Response> {
        let is_foreign =
            |origin: String| !self.settings.allowed_origins.is_empty() && !self.settings.lists_origin(&origin);
        let refusal = if !is_device_id(id) {
            bad_device_id()
        } else if header(&self.request, "origin").is_some_and(is_foreign) {
            forbidden_origin()
        } else if !self.credentials.opens_tunnel(&self.settings, id) {
            http::Response::unauthorized()
        } else if header(&self.request, "upgrade").is_some_and(|upgrade| upgrade.eq_ignore_ascii_case("websocket")) {
            let response = DeviceStub::new(self.env, id)?.connect().await?;
            directory::add(self.env, id).await;
            return Ok(response);
        } else {
            let online = DeviceStub::new(self.env, id)?.is_online().await?;
            http::Response::json(426, &json!({"error": "expected a WebSocket upgrade", "online": online}))
        };
        // The extension repeats a refused upgrade as a plain GET to learn the cause.
        respond(refusal.with_header("access-control-allow-origin", "*"))
    }

    async fn devices(&self) -> Result<http::Response> {
        Ok(if self.settings.admin_token.is_none() {
            http::Response::error(404, "not found")
        } else if !self.credentials.is_admin(&self.settings) {
            http::Response::unauthorized()
        } else if self.request.method() != Method::Get {
            http::Response::method_not_allowed("GET")
        } else {
            http::Response::json(200, &json!({"devices": directory::online(self.env).await?}))
        })
    }

    fn query(&self, name: &str) -> Option<String> {
        self.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }
}

/// None when the body is over `limit`.
async fn read_body(request: &mut Request, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    if request.inner().body().is_none() {
        return Ok(Some(body));
    }
    let mut chunks = request.stream()?;
    let mut seen = 0;
    while let Some(chunk) = chunks.next().await.transpose()? {
        seen += chunk.len();
        if seen <= limit {
            body.extend(chunk);
        } else if seen - limit > http::DRAIN_BYTES {
            break;
        }
    }
    Ok((seen <= limit).then_some(body))
}

/// The runtime drops a connection whose body went unread, and the client would see that instead of the refusal.
async fn discard_body(request: &mut Request) {
    if !request.inner().body_used() {
        read_body(request, 0).await.ok();
    }
}

fn bad_device_id() -> http::Response {
    http::Response::error(400, "a device id is 1 to 128 letters, digits, '_', '-' or '.', as in /mcp/my-laptop")
}

fn forbidden_origin() -> http::Response {
    http::Response::error(403, "this Origin is not in ALLOWED_ORIGINS")
}
