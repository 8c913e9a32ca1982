//! The Cloudflare Worker that relays MCP to a browser.
//!
//! `routes` authenticates every request before any object is touched. Each device has a `Device` object, which drives
//! the shared relay core.

mod auth;
mod device;
mod directory;
mod driver;
mod routes;
mod runtime;
mod settings;
mod table;
mod transport;

use browser_mcp_protocol::http;
use worker::{Context, Env, Request, Response, Result, console_error, event};

#[event(fetch)]
async fn fetch(request: Request, env: Env, _context: Context) -> Result<Response> {
    routes::serve(request, &env).await.or_else(|error| {
        console_error!("request failed: {error}");
        let text = "the gateway failed while handling the request; if it was a call, its outcome is unknown";
        runtime::respond(http::Response::error(502, text))
    })
}
