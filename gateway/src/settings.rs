//! The Worker's variables and secrets.

use crate::runtime::variable;
use browser_mcp_access::account::Configured;
use browser_mcp_access::throttle::Rate;
use browser_mcp_access::token::Digest;
use browser_mcp_protocol::relay::Limits;
use browser_mcp_protocol::tunnel::is_device_id;
use browser_mcp_protocol::{Secret, http};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use worker::{Env, Url};

type TokenMap = Rc<HashMap<String, Secret>>;

thread_local! {
    /// `DEVICE_TOKENS` as last parsed, so that a call does not pay for the number of devices.
    static PARSED: RefCell<Option<(String, TokenMap)>> = const { RefCell::new(None) };
}

pub enum DeviceTokens {
    /// Empty when nothing is configured, so that nothing connects.
    Each(TokenMap),
    Shared(Secret),
}

pub struct Settings {
    pub device_tokens: DeviceTokens,
    pub gateway_token: Option<Secret>,
    pub admin_token: Option<Secret>,
    pub allowed_origins: Vec<String>,
    pub public_origin: Option<String>,
    pub failure_rate: Rate,
    pub limits: Limits,
}

impl Settings {
    /// The error names the setting but never quotes it, as anyone may see it.
    pub fn read(env: &Env) -> Result<Self, String> {
        let secret = |name| variable(env, name).map(Secret::new);
        let device_tokens = match (variable(env, "DEVICE_TOKENS"), secret("DEVICE_TOKEN")) {
            (Some(json), _) => DeviceTokens::Each(cached_tokens(json)?),
            (None, Some(shared)) => DeviceTokens::Shared(shared),
            (None, None) => DeviceTokens::Each(TokenMap::default()),
        };
        let origins = variable(env, "ALLOWED_ORIGINS").unwrap_or_default();
        let origins = origins.split(',').filter(|origin| !origin.trim().is_empty()).map(http::normalize_origin);
        Ok(Self {
            device_tokens,
            gateway_token: secret("GATEWAY_TOKEN"),
            admin_token: secret("ADMIN_TOKEN"),
            allowed_origins: origins
                .collect::<Option<_>>()
                .ok_or("ALLOWED_ORIGINS must list origins such as https://example.com, separated by commas")?,
            public_origin: variable(env, "PUBLIC_URL").as_deref().map(public_origin).transpose()?,
            failure_rate: Rate {
                failures: number(env, "RATE_LIMIT_MAX", 60)?,
                window_ms: number(env, "RATE_LIMIT_WINDOW_MS", 60_000)?,
            },
            limits: limits(env)?,
        })
    }

    pub fn device_token(&self, id: &str) -> Option<&Secret> {
        match &self.device_tokens {
            DeviceTokens::Each(tokens) => tokens.get(id),
            DeviceTokens::Shared(token) => Some(token),
        }
    }

    pub fn configured(&self, id: &str) -> Option<Configured> {
        let digest = Digest::of(id, self.device_token(id)?.expose());
        Some(match self.device_tokens {
            DeviceTokens::Each(_) => Configured::Own(digest),
            DeviceTokens::Shared(_) => Configured::Shared(digest),
        })
    }

    pub fn is_shared_token(&self, token: &Secret) -> bool {
        matches!(&self.device_tokens, DeviceTokens::Shared(shared) if shared == token)
    }

    /// The devices that `DEVICE_TOKENS` names.
    pub fn device_ids(&self) -> impl Iterator<Item = &String> {
        let tokens = if let DeviceTokens::Each(tokens) = &self.device_tokens { Some(tokens) } else { None };
        tokens.into_iter().flat_map(|tokens| tokens.keys()).filter(|id| is_device_id(id))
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

pub fn number(env: &Env, name: &str, default: u64) -> Result<u64, String> {
    let value = variable(env, name).map_or(Some(default), |text| text.parse().ok());
    value.filter(|value| *value > 0).ok_or_else(|| format!("{name} must be a positive whole number"))
}

fn public_origin(typed: &str) -> Result<String, String> {
    let url = Url::parse(typed).ok().filter(|url| ["http", "https"].contains(&url.scheme()) && url.path() == "/");
    Ok(url.ok_or("PUBLIC_URL must be an origin such as https://gateway.example.com")?.origin().ascii_serialization())
}

fn cached_tokens(json: String) -> Result<TokenMap, String> {
    PARSED.with_borrow_mut(|parsed| match parsed {
        Some((text, tokens)) if *text == json => Ok(tokens.clone()),
        _ => {
            let tokens = Rc::new(parse_tokens(&json)?);
            *parsed = Some((json, tokens.clone()));
            Ok(tokens)
        }
    })
}

fn parse_tokens(json: &str) -> Result<HashMap<String, Secret>, String> {
    let tokens: HashMap<String, String> =
        serde_json::from_str(json).map_err(|_| r#"DEVICE_TOKENS must be a JSON object such as {"laptop":"token"}"#)?;
    let tidy = tokens.iter().map(|(id, token)| (id.trim(), token.trim()));
    Ok(tidy.filter(|(_, token)| !token.is_empty()).map(|(id, token)| (id.into(), Secret::new(token))).collect())
}
