//! The gateway's pages. They run no script, and `maud` escapes every value in them.

pub mod admin;
pub mod consent;
pub mod owner;

use crate::incoming::{Failure, Outcome};
use crate::runtime::respond;
use browser_mcp_protocol::http;
use maud::{DOCTYPE, Markup, html};
use serde_json::Value;

const POLICY: &str = "default-src 'none'; style-src 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn stylesheet() -> Outcome {
    let response = http::Response { body: include_str!("style.css").into(), ..http::Response::empty(200) };
    Ok(respond(response.with_header("content-type", "text/css").with_header("cache-control", "max-age=3600"))?)
}

pub fn show(status: u16, page: Markup) -> Outcome {
    Ok(respond(document(status, page, &format!("{POLICY}; form-action 'self'")))?)
}

/// For a form that ends in a redirect to a client. `form-action` would also govern wherever the client sends it next.
pub fn show_leading_out(status: u16, page: Markup) -> Outcome {
    Ok(respond(document(status, page, POLICY))?)
}

pub fn redirect(location: &str) -> Outcome {
    let response = http::Response::empty(303).with_header("location", location);
    Ok(respond(response.with_header("cache-control", "no-store").with_header("referrer-policy", "no-referrer"))?)
}

/// Turns a refusal into a page.
pub fn for_people(outcome: Outcome) -> Outcome {
    let Err(Failure::Refused(refusal)) = outcome else { return outcome };
    let response = show(refusal.status, layout("That did not work", problem(Some(&reason(&refusal)))))?;
    for (name, value) in refusal.headers.iter().filter(|(name, _)| ["allow", "retry-after"].contains(name)) {
        response.headers().set(name, value)?;
    }
    Ok(response)
}

pub fn reason(refusal: &http::Response) -> String {
    let body: Value = serde_json::from_str(&refusal.body).unwrap_or_default();
    body.get("error_description").or(body.get("error")).and_then(Value::as_str).unwrap_or_default().into()
}

/// What someone sees who opens a pairing string instead of pasting it.
pub fn pairing_help() -> Markup {
    let help = html! {
        p { "This address is a pairing string. Copy all of it from the address bar, open the Browser MCP extension's \
             popup, paste it under Gateway and press Connect." }
        p.muted { "It holds the device's token, so remove it from this browser's history afterwards." }
    };
    layout("Pair a browser", help)
}

pub fn layout(title: &str, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Browser MCP gateway" }
                link rel="stylesheet" href="/style.css";
            }
            body { main { p.brand { "Browser MCP gateway" } h1 { (title) } (content) } }
        }
    }
}

fn problem(text: Option<&str>) -> Markup {
    html! { @if let Some(text) = text { p.problem role="alert" { (text) } } }
}

fn hidden(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// Text that one click selects whole.
fn copyable(label: &str, id: &str, text: &str) -> Markup {
    html! { h2 { (label) } pre id=(id) { (text) } }
}

fn document(status: u16, page: Markup, policy: &str) -> http::Response {
    http::Response { body: page.into_string(), ..http::Response::empty(status) }
        .with_header("content-type", "text/html; charset=utf-8")
        .with_header("content-security-policy", policy)
        .with_header("x-frame-options", "DENY")
        .with_header("x-content-type-options", "nosniff")
        // Under `no-referrer` a browser would send `Origin: null` with our own forms.
        .with_header("referrer-policy", "same-origin")
        .with_header("cache-control", "no-store")
}
