//! One device's token, grants and logins. It lives in the device's own object, so a change holds from the next request.

use crate::grant::{Denial, Grant, Key, Terms, Voucher};
use crate::token::Digest;
use browser_mcp_protocol::tunnel;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const VERSION: u32 = 1;
pub const MAX_GRANTS: usize = 100;
pub const LOGIN_MS: u64 = 60 * 60 * 1000;
const MAX_LOGINS: usize = 16;
/// How stale `last_used_at` may get. Keeping it exact would cost a write for each call.
const USE_PRECISION_MS: u64 = 60_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Credential {
    Device(Digest),
    Agent(Digest),
    Login(Digest),
}

/// The token that the Worker's secrets give this device.
#[derive(Clone, Debug)]
pub enum Configured {
    Own(Digest),
    Shared(Digest),
}

/// The admin's word on the token. It stands until the device's own entry in the secrets changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ruling {
    /// None once removed.
    token: Option<Digest>,
    overrules: Option<Digest>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    version: u32,
    ruling: Option<Ruling>,
    /// The token in force. Grants and logins end when it changes, since whoever held it could have made them.
    token: Option<Digest>,
    disabled: bool,
    grants: Vec<Grant>,
    logins: Vec<(Digest, u64)>,
    #[serde(skip)]
    own_secret: Option<Digest>,
    #[serde(skip)]
    changed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    Owner(Credential, OwnerCommand),
    /// The Worker has checked the admin token.
    Admin(AdminCommand),
    /// Answers with the grant as listed.
    Spend {
        voucher: Voucher,
        access: Digest,
        refresh: Digest,
    },
    /// A client gives up the grant that a token belongs to.
    Surrender {
        digest: Digest,
        family: Digest,
        origin: String,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum OwnerCommand {
    Check,
    List,
    Add(Terms, Key),
    Revoke(String),
    LogIn(Digest),
    LogOut,
}

/// Each answers with the [`Status`].
#[derive(Debug, Serialize, Deserialize)]
pub enum AdminCommand {
    Inspect,
    SetToken(Digest),
    SetDisabled(bool),
    Remove,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub exists: bool,
    pub disabled: bool,
    pub grants: usize,
    /// Filled in by the device's object.
    pub online: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Refusal {
    Unauthorized,
    NotFound(String),
    Invalid(String),
    Full(String),
}

impl Account {
    /// A record that cannot be read is an error: starting afresh would bring back a token that the admin had replaced.
    pub fn load(stored: Option<&str>, configured: Option<Configured>) -> Result<Self, String> {
        let mut account = match stored {
            None => Self { version: VERSION, ..Self::default() },
            Some(text) => (serde_json::from_str::<Self>(text).ok().filter(|account| account.version == VERSION))
                .ok_or(format!("the device's account is not a version {VERSION} record"))?,
        };
        if let Some(Configured::Own(secret)) = &configured {
            account.ruling.take_if(|ruling| ruling.overrules.as_ref() != Some(secret));
            account.own_secret = Some(secret.clone());
        }
        let from_secrets = configured.map(|(Configured::Own(digest) | Configured::Shared(digest))| digest);
        account.enforce(account.ruling.as_ref().map_or(from_secrets, |ruling| ruling.token.clone()));
        account.changed &= stored.is_some();
        Ok(account)
    }

    /// Whether the account must be stored again.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    /// The token that may hold the tunnel now.
    pub fn working_token(&self) -> Option<&Digest> {
        self.token.as_ref().filter(|_| !self.disabled)
    }

    pub fn opens_tunnel(&self, credential: &Credential) -> bool {
        matches!(credential, Credential::Device(digest) if self.working_token() == Some(digest))
    }

    /// What a credential may do on the MCP routes at `origin`.
    pub fn admit(&mut self, credential: &Credential, origin: &str, now: u64) -> Option<tunnel::Grant> {
        let Credential::Agent(token) = credential else {
            return self.opens_tunnel(credential).then(tunnel::Grant::owner);
        };
        self.working_token()?;
        let grant = self.grants.iter_mut().find(|grant| grant.accepts(token, origin, now))?;
        if grant.last_used_at.is_none_or(|at| now >= at + USE_PRECISION_MS) {
            (grant.last_used_at, self.changed) = (Some(now), true);
        }
        Some(grant.allowance())
    }

    pub fn has_grant(&self, id: &str) -> bool {
        id == tunnel::Grant::owner().id || self.grants.iter().any(|grant| grant.id == id)
    }

    pub fn status(&self) -> Status {
        Status { exists: self.token.is_some(), disabled: self.disabled, grants: self.grants.len(), online: false }
    }

    pub fn apply(&mut self, command: Command, now: u64) -> Result<Value, Refusal> {
        self.grants.retain(|grant| grant.is_live(now));
        self.logins.retain(|(_, until)| *until > now);
        let before = self.clone();
        let answer = match command {
            Command::Owner(credential, command) => self.obey_owner(&credential, command, now),
            Command::Admin(command) => self.obey_admin(command).map(|()| json!(self.status())),
            Command::Spend { voucher, access, refresh } => self.spend(&voucher, access, refresh, now),
            Command::Surrender { digest, family, origin } => {
                self.grants.retain(|grant| !grant.has_family(&family) && !grant.accepts(&digest, &origin, now));
                Ok(Value::Null)
            }
        };
        self.changed |= *self != before;
        answer
    }

    fn obey_owner(&mut self, credential: &Credential, command: OwnerCommand, now: u64) -> Result<Value, Refusal> {
        let is_this_login = |(digest, _): &(Digest, u64)| matches!(credential, Credential::Login(own) if own == digest);
        if !self.opens_tunnel(credential) && (self.disabled || !self.logins.iter().any(is_this_login)) {
            return Err(Refusal::Unauthorized);
        }
        match command {
            OwnerCommand::Check => {}
            OwnerCommand::List => return Ok(json!(self.grants.iter().map(Grant::listed).collect::<Vec<_>>())),
            OwnerCommand::Add(..) if self.grants.len() >= MAX_GRANTS => {
                return Err(Refusal::Full(format!("a device may have {MAX_GRANTS} grants; revoke one first")));
            }
            OwnerCommand::Add(terms, key) => {
                let grant = Grant::new(terms, key, now);
                let listed = json!(grant.listed());
                self.grants.push(grant);
                return Ok(listed);
            }
            OwnerCommand::Revoke(id) => {
                let index = self.grants.iter().position(|grant| grant.id == id);
                self.grants.remove(index.ok_or(Refusal::NotFound("no such grant".into()))?);
            }
            OwnerCommand::LogIn(digest) => {
                self.logins.insert(0, (digest, now + LOGIN_MS));
                self.logins.truncate(MAX_LOGINS);
            }
            OwnerCommand::LogOut => self.logins.retain(|login| !is_this_login(login)),
        }
        Ok(Value::Null)
    }

    fn obey_admin(&mut self, command: AdminCommand) -> Result<(), Refusal> {
        match command {
            AdminCommand::Inspect => {}
            AdminCommand::SetToken(digest) => self.rule(Some(digest)),
            _ if self.token.is_none() => return Err(Refusal::NotFound("no such device".into())),
            AdminCommand::SetDisabled(disabled) => self.disabled = disabled,
            AdminCommand::Remove => {
                self.rule(None);
                self.disabled = false;
            }
        }
        Ok(())
    }

    fn spend(&mut self, voucher: &Voucher, access: Digest, refresh: Digest, now: u64) -> Result<Value, Refusal> {
        let dead = || Refusal::Invalid("it has expired or been revoked".into());
        self.working_token().ok_or_else(dead)?;
        let grant = self.grants.iter_mut().find(|grant| grant.has_family(&voucher.family)).ok_or_else(dead)?;
        let Key::OAuth(chain) = &mut grant.key else { return Err(dead()) };
        match chain.spend(voucher, access, refresh, now) {
            Ok(()) => Ok(json!(grant.listed())),
            Err(Denial::Mismatch(why)) => Err(Refusal::Invalid(why.into())),
            Err(Denial::Reused) => {
                self.grants.retain(|grant| !grant.has_family(&voucher.family));
                Err(Refusal::Invalid("it was used before, so its grant has been revoked".into()))
            }
        }
    }

    fn rule(&mut self, token: Option<Digest>) {
        self.ruling = Some(Ruling { token: token.clone(), overrules: self.own_secret.clone() });
        self.enforce(token);
    }

    fn enforce(&mut self, token: Option<Digest>) {
        if self.token != token {
            (self.token, self.changed) = (token, true);
            self.grants.clear();
            self.logins.clear();
        }
    }
}
