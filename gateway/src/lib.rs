//! The Cloudflare Worker that relays MCP to a browser.
//!
//! `auth` screens every token before a device's object is touched. Each device has a `Device` object, whose `keeper` has
//! the last word on tokens and whose `driver` runs the shared relay core.

mod admin;
mod auth;
mod device;
mod directory;
mod driver;
mod files;
mod incoming;
mod keeper;
mod login;
mod oauth;
mod owner;
mod pages;
mod phone;
mod registry;
mod routes;
mod runtime;
mod settings;
mod table;
mod transport;

use browser_mcp_protocol::http;
use worker::{Context, Env, Request, Response, Result, console_error, event};

#[event(fetch)]
async fn fetch(request: Request, env: Env, context: Context) -> Result<Response> {
    routes::serve(request, &env, &context).await.or_else(|error| {
        console_error!("request failed: {error}");
        let text = "the gateway failed while handling the request; if it was a call, its outcome is unknown";
        runtime::respond(http::Response::error(502, text))
    })
}
