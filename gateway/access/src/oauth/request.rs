//! The parameters of authorization and token requests.

use super::{Error, SCOPE_ALL, SCOPE_READ};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use browser_mcp_protocol::tunnel::is_device_id;
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

/// A query string or a form.
pub struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// An empty value counts as absent (RFC 6749).
    pub fn parse(encoded: &[u8]) -> Result<Self, Error> {
        let pairs: Vec<_> = form_urlencoded::parse(encoded).into_owned().filter(|pair| !pair.1.is_empty()).collect();
        let mut names: Vec<&str> = pairs.iter().map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        if names.len() < pairs.len() {
            return Err(Error::request("a parameter appears more than once"));
        }
        Ok(Self(pairs))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn require(&self, name: &str) -> Result<&str, Error> {
        self.get(name).ok_or_else(|| Error::request(format!("{name} is missing")))
    }

    /// A public client names itself in the form, though some libraries send a Basic header with no password.
    pub fn client_id(&self, authorization: Option<&str>) -> Result<String, Error> {
        let basic = authorization.and_then(|header| STANDARD.decode(header.strip_prefix("Basic ")?.trim()).ok());
        let user =
            basic.as_deref().and_then(|pair| form_urlencoded::parse(pair.split(|byte| *byte == b':').next()?).next());
        self.require("client_id").map(Into::into).or_else(|missing| user.map(|(id, _)| id.into_owned()).ok_or(missing))
    }

    /// RFC 8707.
    pub fn resource(&self, origin: &str) -> Result<Resource, Error> {
        self.get("resource").map_or(Ok(Resource::default()), |text| Resource::parse(text, origin))
    }
}

/// What a client wants a token for. One that names no device leaves that to the owner.
#[derive(Debug, Default, PartialEq)]
pub struct Resource {
    pub device: Option<String>,
    pub toolset: Option<String>,
}

impl Resource {
    pub fn parse(text: &str, origin: &str) -> Result<Self, Error> {
        let foreign = || Error::new("invalid_target", format!("resource must be an MCP URL such as {origin}/mcp/ID"));
        let url = Url::parse(text).ok().filter(|url| url.origin().ascii_serialization() == origin);
        let url = url.filter(|url| url.fragment().is_none()).ok_or_else(foreign)?;
        let path = url.path().trim_matches('/');
        let device = match path.split_once('/') {
            Some(("mcp" | "sse", id)) if is_device_id(id) => Some(id.into()),
            None if ["", "sse"].contains(&path) => None,
            _ => return Err(foreign()),
        };
        let toolset = url.query_pairs().find(|(name, _)| name == "tools");
        let toolset = toolset.map(|(_, name)| name.trim().to_ascii_lowercase()).filter(|name| !name.is_empty());
        Ok(Self { device, toolset })
    }
}

/// An authorization request, apart from its client and redirect.
#[derive(Debug, PartialEq)]
pub struct Authorization {
    pub challenge: String,
    pub resource: Resource,
    pub read_only: bool,
}

impl Authorization {
    /// Scopes that mean nothing here are ignored, as clients add their own habitual ones.
    pub fn parse(query: &Parameters, origin: &str) -> Result<Self, Error> {
        if query.require("response_type")? != "code" {
            return Err(Error::new("unsupported_response_type", "response_type must be code"));
        }
        let challenge = query.require("code_challenge")?;
        let is_digest = URL_SAFE_NO_PAD.decode(challenge).is_ok_and(|bytes| bytes.len() == 32);
        if query.get("code_challenge_method") != Some("S256") || !is_digest {
            return Err(Error::request("code_challenge must be a PKCE challenge with code_challenge_method S256"));
        }
        let asks = |scope| query.get("scope").unwrap_or_default().split(' ').any(|asked| asked == scope);
        Ok(Self {
            challenge: challenge.into(),
            resource: query.resource(origin)?,
            read_only: asks(SCOPE_READ) && !asks(SCOPE_ALL),
        })
    }
}

/// RFC 7636.
pub fn challenge_of(verifier: &str) -> Result<String, Error> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    if !(43..=128).contains(&verifier.len()) || !verifier.bytes().all(is_allowed) {
        return Err(Error::new("invalid_grant", "code_verifier must be 43 to 128 letters, digits, -, ., _ or ~"));
    }
    Ok(URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)))
}
