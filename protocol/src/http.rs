//! The parts of HTTP that both relays share, free of any HTTP library.

use crate::tunnel::Grant;
use crate::{Secret, mcp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const SESSION_HEADER: &str = "mcp-session-id";
pub const REVISION_HEADER: &str = "mcp-protocol-version";
pub const METHOD_HEADER: &str = "mcp-method";
pub const NAME_HEADER: &str = "mcp-name";
pub const STREAM_HEADERS: [(&str, &str); 2] = [("content-type", "text/event-stream"), ("cache-control", "no-store")];
/// For an origin that is allowed, beside `access-control-allow-origin`.
pub const CORS_HEADERS: [(&str, &str); 5] = [
    ("access-control-allow-methods", "GET, POST, DELETE, OPTIONS"),
    (
        "access-control-allow-headers",
        "authorization, content-type, mcp-method, mcp-name, mcp-protocol-version, mcp-session-id, x-device-token",
    ),
    ("access-control-expose-headers", SESSION_HEADER),
    ("access-control-max-age", "86400"),
    ("vary", "origin"),
];
/// How much of an oversize body a relay reads and drops, so that a client still sending can hear the refusal.
pub const DRAIN_BYTES: usize = 64 << 20;

/// Which of a device's URLs a request came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Route {
    /// `/mcp`.
    #[default]
    Streamable,
    /// `/sse`. With the session's id after it, `endpoint` is the URL of its [`Route::Message`].
    Listen {
        endpoint: Secret,
    },
    /// `/messages`.
    Message {
        stream: String,
    },
    Download {
        ticket: String,
    },
}

impl Route {
    /// The endpoint repeats the stream's query, which may hold the client's only copy of its token.
    pub fn listen(messages_path: &str, query: Option<&str>) -> Self {
        let kept =
            query.unwrap_or_default().split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("session="));
        let query: String = kept.flat_map(|pair| [pair, "&"]).collect();
        Self::Listen { endpoint: Secret::new(format!("{messages_path}?{query}session=")) }
    }

    /// The answer to a method that the route does not take.
    pub fn refuse_method(&self, method: &str) -> Option<Response> {
        let allowed = match self {
            // No GET: an idle listening stream would keep a device's object awake, and billed.
            Self::Streamable => "POST, DELETE",
            Self::Message { .. } => "POST",
            Self::Listen { .. } | Self::Download { .. } => "GET",
        };
        allowed.split(", ").all(|name| name != method).then(|| Response::method_not_allowed(allowed))
    }
}

/// What matters in an authenticated request to an MCP URL, apart from its body.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Head {
    pub route: Route,
    pub session: Option<String>,
    pub revision: Option<String>,
    /// `Mcp-Method` and `Mcp-Name`.
    pub method: Option<String>,
    pub name: Option<String>,
    pub toolset: Option<String>,
    pub accepts_stream: bool,
    pub grant: Grant,
    /// Passed on to a device that has not negotiated, which checks it again.
    pub device_token: Option<Secret>,
}

impl Head {
    pub fn new(header: impl Fn(&str) -> Option<String>, toolset: Option<&str>, grant: Grant) -> Self {
        let tidy = |value: &str| Some(value.trim().to_owned()).filter(|value| !value.is_empty());
        Self {
            route: Route::Streamable,
            method: header(METHOD_HEADER).as_deref().and_then(tidy),
            name: header(NAME_HEADER).as_deref().and_then(tidy),
            session: header(SESSION_HEADER).as_deref().and_then(tidy),
            revision: header(REVISION_HEADER).as_deref().and_then(tidy),
            toolset: toolset.and_then(tidy).map(|name| name.to_ascii_lowercase()),
            accepts_stream: header("accept")
                .is_some_and(|list| list.to_ascii_lowercase().contains("text/event-stream")),
            grant,
            device_token: None,
        }
    }
}

/// A whole HTTP response.
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Response {
    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: String::new() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string() }
            .with_header("content-type", "application/json")
            .with_header("cache-control", "no-store")
    }

    /// A refusal outside JSON-RPC: `{"error": message}`.
    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, &json!({"error": message}))
    }

    pub fn unauthorized() -> Self {
        Self::error(401, "unauthorized").with_header("www-authenticate", "Bearer")
    }

    pub fn method_not_allowed(allowed: &str) -> Self {
        Self::error(405, &format!("method not allowed; use {allowed}")).with_header("allow", allowed)
    }

    pub fn too_large(limit: usize) -> Self {
        Self::error(413, &format!("the request body is over the limit of {limit} bytes"))
    }

    pub(crate) fn rpc_error(status: u16, id: &Value, code: i64, message: &str) -> Self {
        Self::json(status, &mcp::error(id, code, message))
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

/// The token in an `Authorization` header.
pub fn bearer(authorization: &str) -> Option<&str> {
    let (scheme, token) = authorization.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// An origin as a browser would send it, from one that a person typed or pasted with a path.
pub fn normalize_origin(typed: &str) -> Option<String> {
    let typed = typed.trim().to_ascii_lowercase();
    let (scheme, rest) = typed.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next().filter(|authority| !authority.is_empty())?;
    let without_default_port = match scheme {
        "http" => authority.strip_suffix(":80"),
        "https" => authority.strip_suffix(":443"),
        _ => None,
    };
    Some(format!("{scheme}://{}", without_default_port.unwrap_or(authority)))
}

/// Whether an `Origin` header is a browser extension's. A web page cannot send one.
pub fn is_extension_origin(origin: &str) -> bool {
    origin.split_once("://").is_some_and(|(scheme, id)| {
        ["chrome-extension", "moz-extension", "safari-web-extension"].contains(&scheme)
            && !id.is_empty()
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    })
}
