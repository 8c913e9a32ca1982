//! The public routes.

use crate::auth::require_device_id;
use crate::device::DeviceStub;
use crate::incoming::{Failure, Incoming, Outcome, discard_body, json, settle};
use crate::keeper::Visitor;
use crate::runtime::respond;
use crate::settings::Settings;
use crate::{directory, pages, transport};
use browser_mcp_access::account::Credential;
use browser_mcp_access::oauth;
use browser_mcp_protocol::http::{self, Head, Route};
use browser_mcp_protocol::tunnel::Grant;
use serde_json::json;
use worker::{Context, Env, Method, Request, Response, Result};

pub async fn serve(mut request: Request, env: &Env, context: &Context) -> Result<Response> {
    let settings = match Settings::read(env) {
        Ok(settings) => settings,
        Err(fault) => {
            discard_body(&mut request).await;
            return respond(http::Response::error(500, &format!("the gateway is misconfigured: {fault}")));
        }
    };
    let mut incoming = Incoming::new(request, settings, env)?;
    let path = incoming.url.path().to_owned();
    let outcome = incoming.route(&path.trim_matches('/').split('/').collect::<Vec<_>>(), context).await;
    discard_body(&mut incoming.request).await;
    settle(outcome)
}

impl Incoming<'_> {
    async fn route(&mut self, path: &[&str], context: &Context) -> Outcome {
        match path {
            ["mcp" | "sse" | "messages", ..] => self.mcp().await,
            // The extension repeats a refused upgrade as a plain GET to learn the cause.
            ["ws"] => allow_any_origin(self.tunnel(&self.query("deviceId").unwrap_or_default(), context).await),
            ["ws", id @ ..] => allow_any_origin(self.tunnel(&id.join("/"), context).await),
            ["devices"] => self.online_devices().await,
            ["admin"] => pages::for_people(self.admin_page().await),
            ["admin", "api", "devices", rest @ ..] => self.admin_api(rest).await,
            ["agents"] => pages::for_people(self.agents_page("").await),
            ["agents", id] => pages::for_people(self.agents_page(id).await),
            ["agents", id, "grants", rest @ ..] => self.grants_api(id, rest).await,
            ["authorize"] => pages::for_people(self.authorize().await),
            [".well-known", ..] | ["register" | "token" | "revoke"] => {
                with_cors(settle(self.oauth_api(path).await)?, "*")
            }
            ["api", "files", rest @ ..] => self.files_api(rest).await,
            ["files", rest @ ..] => self.files_page(rest).await,
            ["phone", rest @ ..] => self.phone(rest),
            ["handoff", device, ticket] => self.handoff(device, ticket).await,
            ["pair", _] => pages::show(200, pages::pairing_help()),
            ["style.css"] => pages::stylesheet(),
            [""] => json(200, &json!({"name": "browser-mcp-gateway", "mcp": "/mcp/{deviceId}"})),
            _ => Err(Failure::not_found()),
        }
    }

    /// These take no cookie, so any page may call them.
    async fn oauth_api(&mut self, path: &[&str]) -> Outcome {
        match path {
            _ if self.request.method() == Method::Options => Ok(respond(http::Response::empty(204))?),
            [_, "oauth-authorization-server"] => json(200, &oauth::server_metadata(&self.origin)),
            [_, "oauth-protected-resource", resource @ ..] => self.resource_metadata(resource),
            ["register"] => self.register().await,
            ["token"] => self.token().await,
            ["revoke"] => self.revoke().await,
            _ => Err(Failure::not_found()),
        }
    }

    async fn mcp(&mut self) -> Outcome {
        let (id, route) = transport::locate(&self.url);
        // A client of the older transport knows its server by the stream's URL.
        let resource = if matches!(route, Route::Listen { .. } | Route::Message { .. }) { "sse" } else { "mcp" };
        let origin = self.header("origin").filter(|origin| *origin != self.origin);
        if origin.as_ref().is_some_and(|origin| !self.settings.lists_origin(origin)) {
            return Err(forbidden_origin());
        }
        let mut response = match (&origin, self.request.method()) {
            (Some(_), Method::Options) => respond(http::Response::empty(204))?,
            _ => settle(self.relay(&id, route).await)?,
        };
        // Whichever check refused, the answer is the same.
        if response.status_code() == 401 {
            response = respond(self.challenge(resource, &id))?;
        }
        match origin {
            Some(origin) => with_cors(response, &origin),
            None => Ok(response),
        }
    }

    async fn relay(&mut self, id: &str, route: Route) -> Outcome {
        require_device_id(id)?;
        let credentials = self.credentials();
        let credential = self.screen_agent(id, &credentials).await?;
        if let Some(refusal) = route.refuse_method(self.request.method().as_ref()) {
            return Err(refusal.into());
        }
        // The device's object puts the credential's real grant in this one's place.
        let mut head = Head::new(|name| self.header(name), self.query("tools").as_deref(), Grant::default());
        head.route = route;
        head.device_token = credentials.reveal(id, &credential).or_else(|| self.settings.device_token(id).cloned());
        let device = self.device(id, credential)?;
        Ok(match self.request.method() {
            Method::Delete => device.delete(&head).await?,
            _ => device.post(&head, &self.body(self.settings.limits.max_body_bytes).await?).await?,
        })
    }

    async fn tunnel(&self, id: &str, context: &Context) -> Outcome {
        require_device_id(id)?;
        let is_foreign =
            |origin: String| !self.settings.allowed_origins.is_empty() && !self.settings.lists_origin(&origin);
        if self.header("origin").is_some_and(is_foreign) {
            return Err(forbidden_origin());
        }
        let device = self.device(id, self.screen_device(id, &self.credentials().all()).await?)?;
        if !self.header("upgrade").is_some_and(|upgrade| upgrade.eq_ignore_ascii_case("websocket")) {
            let body = json!({"error": "expected a WebSocket upgrade", "online": device.is_online().await?});
            return Err(http::Response::json(426, &body).into());
        }
        let response = device.connect().await?;
        // The device's time to register is already running, so the upgrade does not wait for the directory.
        context.wait_until(directory::note_connection(self.env.clone(), id.into()));
        Ok(response)
    }

    fn device<'a>(&self, id: &'a str, credential: Credential) -> Result<DeviceStub<'a>> {
        let visitor = Visitor { credential, origin: self.origin.clone(), address: self.address.clone() };
        Ok(DeviceStub::new(self.env, id)?.visited_by(visitor))
    }
}

fn with_cors(response: Response, origin: &str) -> Outcome {
    // A copy, as the headers of an object's response are immutable.
    let headers = response.headers().clone();
    for (name, value) in http::CORS_HEADERS.into_iter().chain([("access-control-allow-origin", origin)]) {
        headers.set(name, value)?;
    }
    headers.append("access-control-expose-headers", "www-authenticate")?;
    Ok(response.with_headers(headers))
}

fn allow_any_origin(outcome: Outcome) -> Outcome {
    let Err(Failure::Refused(refusal)) = outcome else { return outcome };
    Err(refusal.with_header("access-control-allow-origin", "*").into())
}

fn forbidden_origin() -> Failure {
    Failure::new(403, "this Origin is not in ALLOWED_ORIGINS")
}
