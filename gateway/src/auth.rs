//! The first of two checks on every token.
//!
//! The Worker lets a token through only if it is, or once was, real: minted here, in the secrets, or chosen by the
//! admin. So a stranger never wakes or creates a device's object. That object then says whether the token is good now.

use crate::device::DeviceStub;
use crate::directory;
use crate::incoming::{Failure, Incoming, Outcome};
use crate::runtime::{now, random_seed, variable};
use browser_mcp_access::account::{Command, Credential, OwnerCommand};
use browser_mcp_access::throttle::Throttle;
use browser_mcp_access::token::{Digest, Kind, Sealer, Token};
use browser_mcp_protocol::tunnel::is_device_id;
use browser_mcp_protocol::{Secret, http};
use std::cell::RefCell;
use worker::{Env, ObjectNamespace, Result};

thread_local! {
    /// In the isolate's memory, so that counting costs a call nothing and a stranger cannot make the gateway store.
    static THROTTLE: RefCell<Throttle> = RefCell::default();
}

/// An object's ID is a hash of its name under a key that only the namespace has, and deriving it touches no object.
pub struct Seal {
    namespace: ObjectNamespace,
    /// For a self-hosted runtime, whose namespace key is no secret.
    extra_key: String,
}

impl Seal {
    pub fn new(env: &Env) -> Result<Self> {
        Ok(Self { namespace: env.durable_object("DEVICES")?, extra_key: variable(env, "SEAL_KEY").unwrap_or_default() })
    }
}

impl Sealer for Seal {
    fn hash(&self, text: &str) -> String {
        let name = format!("seal/{}/{text}", self.extra_key);
        self.namespace.id_from_name(&name).map(|id| id.to_string()).unwrap_or_default()
    }
}

/// The tokens that a request carries.
pub struct Credentials {
    /// `Authorization: Bearer` and `?auth=`.
    general: Vec<Secret>,
    /// `X-Device-Token` and `?token=`.
    device: Vec<Secret>,
}

impl Credentials {
    /// From the fields of a form.
    pub fn typed(device_token: Option<&str>, gateway_token: Option<&str>) -> Self {
        let tidy = |token: Option<&str>| token.map(|token| Secret::new(token.trim())).into_iter().collect();
        Self { general: tidy(gateway_token), device: tidy(device_token) }
    }

    pub fn all(&self) -> Vec<Secret> {
        self.general.iter().chain(&self.device).cloned().collect()
    }

    /// The clear text of a device token that has passed.
    pub fn reveal(&self, id: &str, credential: &Credential) -> Option<Secret> {
        self.all().into_iter().find(|token| *credential == Credential::Device(Digest::of(id, token.expose())))
    }
}

impl Incoming<'_> {
    pub fn credentials(&self) -> Credentials {
        let gather = |from_header: Option<&str>, parameter: &str| {
            let from_query = self.query(parameter);
            // A base64 token pasted into a URL has its plus signs decoded as spaces.
            let with_plus =
                from_query.as_ref().filter(|token| token.contains(' ')).map(|token| token.replace(' ', "+"));
            let tokens = [from_header, from_query.as_deref(), with_plus.as_deref()];
            tokens.into_iter().flatten().map(str::trim).filter(|token| !token.is_empty()).map(Secret::new).collect()
        };
        Credentials {
            general: gather(self.header("authorization").as_deref().and_then(http::bearer), "auth"),
            device: gather(self.header("x-device-token").as_deref(), "token"),
        }
    }

    /// Both checks: `token` is this device's own, now. The shared `DEVICE_TOKEN` is nobody's own, and an agent's token
    /// never passes. It fails with the usual 401, or 429.
    pub async fn require_device_token(&self, id: &str, token: &Secret) -> Outcome<()> {
        if !is_device_id(id) || self.settings.is_shared_token(token) {
            return Err(http::Response::unauthorized().into());
        }
        let credential = self.screen_device(id, std::slice::from_ref(token)).await?;
        DeviceStub::new(self.env, id)?.command(&Command::Owner(credential, OwnerCommand::Check)).await
    }

    /// For the MCP routes: an agent's token, or else the owner's.
    pub async fn screen_agent(&self, id: &str, credentials: &Credentials) -> Outcome<Credential> {
        // One credential is chosen before any is judged, so a good token cannot carry free guesses at a better one.
        match self.minted(Kind::Agent, id, &credentials.all())? {
            Some(digest) => Ok(Credential::Agent(digest)),
            None => self.screen_owner(id, credentials).await,
        }
    }

    /// The device token, and `GATEWAY_TOKEN` where that is set.
    pub async fn screen_owner(&self, id: &str, credentials: &Credentials) -> Outcome<Credential> {
        let Some(gateway_token) = &self.settings.gateway_token else {
            return self.screen_device(id, &credentials.all()).await;
        };
        self.require_secret(gateway_token, &credentials.general)?;
        self.screen_device(id, &credentials.device).await
    }

    pub async fn screen_device(&self, id: &str, tokens: &[Secret]) -> Outcome<Credential> {
        if let Some(digest) = self.minted(Kind::Device, id, tokens)? {
            return Ok(Credential::Device(digest));
        }
        let digests: Vec<Digest> = tokens.iter().map(|token| Digest::of(id, token.expose())).collect();
        let has_passed = |digest: &&Digest| THROTTLE.with_borrow(|throttle| throttle.has_passed(&self.address, digest));
        if let Some(digest) = digests.iter().find(has_passed) {
            return Ok(Credential::Device(digest.clone()));
        }
        let mut found = self.settings.device_token(id).and_then(|expected| self.find(id, expected, tokens));
        if found.is_none() && !digests.is_empty() {
            // Unlike `may_try`, this exempts no long token: a blocked address could then load the directory at will.
            self.require_unblocked()?;
            found = directory::chosen_token(self.env, id).await?.filter(|chosen| digests.contains(chosen));
            // Again, as guesses sent all at once were not yet counted.
            self.require_unblocked()?;
        }
        self.conclude(found, tokens).map(Credential::Device)
    }

    /// For the admin's and the gateway's tokens, which need no second check.
    pub fn require_secret(&self, expected: &Secret, tokens: &[Secret]) -> Outcome<()> {
        self.conclude(self.find("", expected, tokens), tokens).map(drop)
    }

    pub fn require_unblocked(&self) -> Outcome<()> {
        let wait = THROTTLE.with_borrow(|throttle| throttle.wait(&self.address, self.settings.failure_rate, now()));
        let Some(seconds) = wait else { return Ok(()) };
        let text = format!("rate limited: too many failed sign-ins from this address; try again in {seconds} s");
        Err(http::Response::error(429, &text).with_header("retry-after", &seconds.to_string()).into())
    }

    pub fn count_failure(&self) {
        THROTTLE.with_borrow_mut(|throttle| throttle.fail(&self.address, self.settings.failure_rate, now()));
    }

    pub fn seal(&self) -> Result<Seal> {
        Seal::new(self.env)
    }

    pub fn mint(&self, kind: Kind, id: &str) -> Result<Token> {
        Ok(Token::mint(kind, id, random_seed()?, &self.seal()?))
    }

    fn minted(&self, kind: Kind, id: &str, tokens: &[Secret]) -> Result<Option<Digest>> {
        let seal = self.seal()?;
        let mut minted = tokens.iter().filter_map(|token| Token::read(token.expose(), &seal));
        Ok(minted.find(|token| token.kind == kind && token.device == id).map(|token| token.digest()))
    }

    fn find(&self, scope: &str, expected: &Secret, tokens: &[Secret]) -> Option<Digest> {
        let token = tokens.iter().find(|token| *token == expected)?.expose();
        let (digest, rate) = (Digest::of(scope, token), self.settings.failure_rate);
        THROTTLE.with_borrow(|throttle| throttle.may_try(&self.address, token, &digest, rate, now())).then_some(digest)
    }

    fn conclude(&self, found: Option<Digest>, tokens: &[Secret]) -> Outcome<Digest> {
        if let Some(digest) = found {
            THROTTLE.with_borrow_mut(|throttle| throttle.pass(&self.address, &digest));
            return Ok(digest);
        }
        // A request without a token is how a client discovers OAuth, and no guess.
        if !tokens.is_empty() {
            self.require_unblocked()?;
            self.count_failure();
        }
        Err(http::Response::unauthorized().into())
    }
}

pub fn require_device_id(id: &str) -> Outcome<()> {
    let rule = "a device id is 1 to 128 letters, digits, '_', '-' or '.', as in /mcp/my-laptop";
    if is_device_id(id) { Ok(()) } else { Err(Failure::new(400, rule)) }
}
