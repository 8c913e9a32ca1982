//! The Worker's variables and secrets.

use crate::runtime::variable;
use browser_mcp_protocol::relay::Limits;
use browser_mcp_protocol::{Secret, http};
use std::collections::HashMap;
use worker::Env;

pub enum DeviceTokens {
    /// Empty when nothing is configured, so that nothing connects.
    Each(HashMap<String, Secret>),
    Shared(Secret),
}

pub struct Settings {
    pub device_tokens: DeviceTokens,
    pub gateway_token: Option<Secret>,
    pub admin_token: Option<Secret>,
    pub allowed_origins: Vec<String>,
    pub limits: Limits,
}

impl Settings {
    /// The error names the setting but never quotes it, as anyone may see it.
    pub fn read(env: &Env) -> Result<Self, String> {
        let secret = |name| variable(env, name).map(Secret::new);
        let device_tokens = match (variable(env, "DEVICE_TOKENS"), secret("DEVICE_TOKEN")) {
            (Some(json), _) => DeviceTokens::Each(parse_tokens(&json)?),
            (None, Some(shared)) => DeviceTokens::Shared(shared),
            (None, None) => DeviceTokens::Each(HashMap::new()),
        };
        let origins = variable(env, "ALLOWED_ORIGINS").unwrap_or_default();
        let origins = origins.split(',').filter(|origin| !origin.trim().is_empty()).map(http::normalize_origin);
        Ok(Self {
            device_tokens,
            gateway_token: secret("GATEWAY_TOKEN"),
            admin_token: secret("ADMIN_TOKEN").or_else(|| secret("GATEWAY_TOKEN")),
            allowed_origins: origins
                .collect::<Option<_>>()
                .ok_or("ALLOWED_ORIGINS must list origins such as https://example.com, separated by commas")?,
            limits: limits(env)?,
        })
    }

    pub fn device_token(&self, id: &str) -> Option<&Secret> {
        match &self.device_tokens {
            DeviceTokens::Each(tokens) => tokens.get(id),
            DeviceTokens::Shared(token) => Some(token),
        }
    }

    /// Firefox gives each install its own origin, so `moz-extension://*` stands for all of them.
    pub fn lists_origin(&self, origin: &str) -> bool {
        let origin = origin.to_ascii_lowercase();
        self.allowed_origins.iter().any(|listed| match listed.strip_suffix('*') {
            Some(scheme) => scheme.ends_with("://") && origin.starts_with(scheme) && http::is_extension_origin(&origin),
            None => *listed == origin,
        })
    }
}

pub fn limits(env: &Env) -> Result<Limits, String> {
    Limits::default().with_variables(|name| variable(env, name))
}

fn parse_tokens(json: &str) -> Result<HashMap<String, Secret>, String> {
    let tokens: HashMap<String, String> =
        serde_json::from_str(json).map_err(|_| r#"DEVICE_TOKENS must be a JSON object such as {"laptop":"token"}"#)?;
    let tidy = tokens.iter().map(|(id, token)| (id.trim(), token.trim()));
    Ok(tidy.filter(|(_, token)| !token.is_empty()).map(|(id, token)| (id.into(), Secret::new(token))).collect())
}
