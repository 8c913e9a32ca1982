//! The tokens that the gateway mints, and the digests that it keeps in their place.
//!
//! A token reads `bmcp_KIND_` + family + secret + seal + `.DEVICE`. The seal lets the Worker drop an invented token
//! without asking any object. It grants nothing: only the device's account knows whether a token is still good.

use browser_mcp_protocol::Secret;
use browser_mcp_protocol::tunnel::is_device_id;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

const PART_DIGITS: usize = 32;
const SEAL_DIGITS: usize = 16;

/// A keyed hash, in hex, that only this gateway can compute.
pub trait Sealer {
    fn hash(&self, text: &str) -> String;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Digest(String);

impl Digest {
    /// `scope` is usually a device ID, so that two devices with one token store different digests.
    pub fn of(scope: &str, text: &str) -> Self {
        Self(hex::encode(Sha256::digest(format!("browser-mcp token 1\n{scope}\n{text}"))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    /// A plain agent token or an OAuth access token.
    Agent,
    Code,
    Refresh,
    /// A page's cookie.
    Login,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Device, Self::Agent, Self::Code, Self::Refresh, Self::Login];

    fn name(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Agent => "agent",
            Self::Code => "code",
            Self::Refresh => "refresh",
            Self::Login => "login",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub device: String,
    /// Shared by a code and every refresh token that descends from it, so that any spent one is recognised.
    family: Secret,
    text: Secret,
}

impl Token {
    pub fn mint(kind: Kind, device: &str, random: [u8; 32], sealer: &impl Sealer) -> Self {
        let (family, secret) = random.split_at(PART_DIGITS / 2);
        Self::assemble(kind, device, &hex::encode(family), &hex::encode(secret), sealer)
    }

    /// The refresh token that takes this one's place.
    pub fn successor(&self, random: [u8; 32], sealer: &impl Sealer) -> Self {
        let secret = hex::encode(random.split_at(PART_DIGITS / 2).0);
        Self::assemble(Kind::Refresh, &self.device, self.family.expose(), &secret, sealer)
    }

    /// None unless this gateway minted `text`.
    pub fn read(text: &str, sealer: &impl Sealer) -> Option<Self> {
        let (name, rest) = text.strip_prefix("bmcp_")?.split_once('_')?;
        let kind = Kind::ALL.into_iter().find(|kind| kind.name() == name)?;
        let (digits, device) = rest.split_once('.').filter(|(_, device)| is_device_id(device))?;
        let (family, secret) = digits.get(..2 * PART_DIGITS)?.split_at_checked(PART_DIGITS)?;
        Some(Self::assemble(kind, device, family, secret, sealer)).filter(|token| token.text.matches(text))
    }

    pub fn expose(&self) -> &str {
        self.text.expose()
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.device, self.expose())
    }

    pub fn family(&self) -> Digest {
        Digest::of(&self.device, self.family.expose())
    }

    fn assemble(kind: Kind, device: &str, family: &str, secret: &str, sealer: &impl Sealer) -> Self {
        let body = format!("bmcp_{}_{family}{secret}", kind.name());
        let seal: String = sealer.hash(Digest::of(device, &body).as_str()).chars().take(SEAL_DIGITS).collect();
        let text = Secret::new(format!("{body}{seal}.{device}"));
        Self { kind, device: device.into(), family: Secret::new(family), text }
    }
}

/// What the popup takes in one paste. The token is in the fragment, which a browser that opens the link never sends.
pub fn pairing_string(origin: &str, device: &str, token: &str) -> String {
    let token: String = url::form_urlencoded::byte_serialize(token.as_bytes()).collect();
    format!("{origin}/pair/{device}#token={token}")
}

/// The token in a field where a person may have pasted the whole pairing string.
pub fn token_in(typed: &str) -> String {
    let fragment = typed.trim().split_once("#token=").filter(|(link, _)| link.contains("/pair/"));
    let decoded = fragment.and_then(|(_, token)| url::form_urlencoded::parse(token.as_bytes()).next());
    decoded.map_or_else(|| typed.trim().into(), |(token, _)| token.into_owned())
}
