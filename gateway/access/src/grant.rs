//! What an owner has given one agent, and the life of its tokens.

use crate::display_name;
use crate::token::Digest;
use browser_mcp_protocol::tunnel;
use serde::{Deserialize, Serialize};

pub const CODE_MS: u64 = 5 * 60 * 1000;
pub const ACCESS_MS: u64 = 60 * 60 * 1000;
pub const REFRESH_MS: u64 = 90 * 24 * ACCESS_MS;
/// A call that left just before a refresh still carries the previous access token.
const ACCESS_TOKENS_KEPT: usize = 2;

/// The owner's choices. A misspelt limit is an error, because ignoring it would give more than was meant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Terms {
    pub name: String,
    pub toolset: Option<String>,
    pub read_only: bool,
}

impl Terms {
    pub fn tidy(self) -> Self {
        let toolset = self.toolset.map(|name| name.trim().to_ascii_lowercase()).filter(|name| !name.is_empty());
        let name = Some(display_name(&self.name)).filter(|name| !name.is_empty());
        Self { name: name.unwrap_or_else(|| "Unnamed agent".into()), toolset, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Key {
    Plain(Digest),
    #[serde(rename = "oauth")]
    OAuth(Box<Chain>),
}

/// An OAuth grant's tokens: first a code, then one refresh token after another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    family: Digest,
    client: Digest,
    /// The gateway's origin at consent. With the device, it is the tokens' audience.
    origin: String,
    redirect_host: String,
    /// The only code or refresh token that may be spent.
    next: Digest,
    expires_at: u64,
    /// Kept after the code is spent, to tell a second use from a stranger who has only seen the code.
    binding: Option<Binding>,
    access: Vec<(Digest, u64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub challenge: String,
    pub redirect: Digest,
}

/// A code or refresh token as a client presents it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Voucher {
    pub digest: Digest,
    pub family: Digest,
    pub client: Digest,
    pub origin: String,
    /// For a code.
    pub binding: Option<Binding>,
}

pub(crate) enum Denial {
    /// The token was spent before, so two parties hold it.
    Reused,
    Mismatch(&'static str),
}

impl Chain {
    pub fn start(code: Voucher, redirect_host: String, now: u64) -> Self {
        let Voucher { digest: next, family, client, origin, binding } = code;
        Self { family, client, origin, redirect_host, next, expires_at: now + CODE_MS, binding, access: Vec::new() }
    }

    pub(crate) fn spend(&mut self, voucher: &Voucher, access: Digest, refresh: Digest, now: u64) -> Result<(), Denial> {
        let needs_binding = voucher.binding.is_some() || self.access.is_empty();
        if voucher.client != self.client {
            return Err(Denial::Mismatch("it was issued to another client"));
        } else if voucher.origin != self.origin {
            return Err(Denial::Mismatch("it was issued at another address of this gateway"));
        } else if needs_binding && voucher.binding != self.binding {
            return Err(Denial::Mismatch("code_verifier or redirect_uri does not match the authorization request"));
        } else if voucher.digest != self.next {
            return Err(Denial::Reused);
        }
        (self.next, self.expires_at) = (refresh, now + REFRESH_MS);
        self.access.insert(0, (access, now + ACCESS_MS));
        self.access.truncate(ACCESS_TOKENS_KEPT);
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub id: String,
    pub terms: Terms,
    pub key: Key,
    pub created_at: u64,
    pub last_used_at: Option<u64>,
}

/// A grant as its owner sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub id: String,
    pub name: String,
    /// `token` or `oauth`.
    pub kind: String,
    pub redirect_host: Option<String>,
    pub toolset: Option<String>,
    pub read_only: bool,
    pub created_at: u64,
    pub last_used_at: Option<u64>,
}

impl Grant {
    pub fn new(terms: Terms, key: Key, now: u64) -> Self {
        let digest = match &key {
            Key::Plain(digest) => digest,
            Key::OAuth(chain) => &chain.family,
        };
        let id = Digest::of("grant id", digest.as_str()).as_str().chars().take(16).collect();
        Self { id, terms: terms.tidy(), key, created_at: now, last_used_at: None }
    }

    fn chain(&self) -> Option<&Chain> {
        match &self.key {
            Key::Plain(_) => None,
            Key::OAuth(chain) => Some(chain),
        }
    }

    pub fn is_live(&self, now: u64) -> bool {
        self.chain().is_none_or(|chain| chain.expires_at > now)
    }

    pub fn has_family(&self, family: &Digest) -> bool {
        self.chain().is_some_and(|chain| chain.family == *family)
    }

    pub fn accepts(&self, token: &Digest, origin: &str, now: u64) -> bool {
        match &self.key {
            Key::Plain(digest) => digest == token,
            Key::OAuth(chain) => {
                chain.origin == origin && chain.access.iter().any(|(digest, until)| digest == token && *until > now)
            }
        }
    }

    pub fn allowance(&self) -> tunnel::Grant {
        tunnel::Grant { id: self.id.clone(), read_only: self.terms.read_only, toolset: self.terms.toolset.clone() }
    }

    pub fn listed(&self) -> Listed {
        let Terms { name, toolset, read_only } = self.terms.clone();
        Listed {
            id: self.id.clone(),
            name,
            kind: self.chain().map_or("token", |_| "oauth").into(),
            redirect_host: self.chain().map(|chain| chain.redirect_host.clone()),
            toolset,
            read_only,
            created_at: self.created_at,
            last_used_at: self.last_used_at,
        }
    }
}
