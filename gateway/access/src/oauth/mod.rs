//! OAuth 2.1 for public clients. The gateway is both the authorization server and the resource.

mod client;
mod redirect;
mod request;

pub use client::{Client, MAX_DOCUMENT_BYTES, document_url};
pub use redirect::Redirect;
pub use request::{Authorization, Parameters, Resource, challenge_of};

use serde_json::{Value, json};

pub const SCOPE_ALL: &str = "browser";
pub const SCOPE_READ: &str = "browser:read";

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub code: &'static str,
    pub description: String,
}

impl Error {
    pub fn new(code: &'static str, description: impl Into<String>) -> Self {
        Self { code, description: description.into() }
    }

    pub fn request(description: impl Into<String>) -> Self {
        Self::new("invalid_request", description)
    }

    pub fn body(&self) -> Value {
        json!({"error": self.code, "error_description": self.description})
    }
}

/// RFC 8414.
pub fn server_metadata(origin: &str) -> Value {
    json!({
        "issuer": origin,
        "authorization_endpoint": format!("{origin}/authorize"),
        "token_endpoint": format!("{origin}/token"),
        "registration_endpoint": format!("{origin}/register"),
        "revocation_endpoint": format!("{origin}/revoke"),
        "scopes_supported": [SCOPE_ALL, SCOPE_READ],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "code_challenge_methods_supported": ["S256"],
        "client_id_metadata_document_supported": true,
        "authorization_response_iss_parameter_supported": true,
    })
}

/// RFC 9728. It is the same whether or not the device exists.
pub fn resource_metadata(origin: &str, resource: &str) -> Value {
    json!({
        "resource": resource,
        "resource_name": "Browser MCP",
        "authorization_servers": [origin],
        "scopes_supported": [SCOPE_ALL],
        "bearer_methods_supported": ["header"],
    })
}
