//! A handoff on the owner's phone: the link, the two pages, and the route for messages that the gateway cannot read.

mod pages;

use crate::auth::Seal;
use crate::device::DeviceStub;
use crate::incoming::{Failure, Incoming, Outcome};
use crate::runtime::{now, respond};
use browser_mcp_access::handoff::Ticket;
use browser_mcp_protocol::http;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worker::{Env, Method};

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// What the Worker passes to the device's object.
#[derive(Serialize, Deserialize)]
pub struct Message {
    pub handoff: String,
    pub data: String,
}

/// The service `handoff.link`.
pub fn issue_link(env: &Env, device: &str, params: &Value) -> Result<Value, String> {
    let handoff = params.get("handoff").and_then(Value::as_str).unwrap_or_default();
    let ticket = params.get("lifetimeMs").and_then(Value::as_u64).and_then(|ms| Ticket::new(handoff, ms, now()));
    let ticket = ticket.ok_or("a link needs `handoff`, 32 hex digits, and `lifetimeMs`")?;
    let seal = Seal::new(env).map_err(|error| error.to_string())?;
    Ok(json!({"path": format!("/handoff/{device}/{}", ticket.write(device, &seal))}))
}

impl Incoming<'_> {
    pub fn phone(&self, path: &[&str]) -> Outcome {
        self.require_method(Method::Get)?;
        let (kind, body) = match path {
            [] => return pages::pairing(),
            ["channel.js"] => (SCRIPT, include_str!("channel.js")),
            ["gestures.js"] => (SCRIPT, include_str!("gestures.js")),
            ["pair.js"] => (SCRIPT, include_str!("pair.js")),
            ["shared.js"] => (SCRIPT, include_str!("shared.js")),
            ["view.js"] => (SCRIPT, include_str!("view.js")),
            ["view.css"] => ("text/css", include_str!("view.css")),
            _ => return Err(Failure::not_found()),
        };
        Ok(respond(
            http::Response { body: body.into(), ..http::Response::empty(200) }.with_header("content-type", kind),
        )?)
    }

    pub async fn handoff(&mut self, device: &str, ticket: &str) -> Outcome {
        let handoff = self.live_handoff(device, ticket);
        if self.request.method() == Method::Get {
            return crate::pages::for_people(handoff.and_then(|handoff| pages::view(device, &handoff)));
        }
        self.require_method(Method::Post)?;
        let handoff = handoff?;
        let is_base64 = |text: &String| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        let data = String::from_utf8(self.small_body().await?).ok().filter(is_base64);
        let data = data.ok_or_else(|| Failure::new(400, "the body must be base64"))?;
        Ok(DeviceStub::new(self.env, device)?.view(&Message { handoff, data }).await?)
    }

    fn live_handoff(&self, device: &str, ticket: &str) -> Outcome<String> {
        match Ticket::read(ticket, device, &self.seal()?) {
            Some(ticket) if ticket.expires > now() => Ok(ticket.handoff),
            Some(_) => Err(Failure::new(410, "this link has expired; ask the agent for a new one")),
            None => {
                self.require_unblocked()?;
                self.count_failure();
                Err(Failure::new(404, "this is not a link of this gateway; check that all of it was copied"))
            }
        }
    }
}
