//! Clients, registered or described by a metadata document. Neither kind is stored.
//!
//! A registered client's ID is its own name and redirects, encoded. It needs no signature: anyone may register any
//! metadata, so an altered ID is just another client, to which no code or token was issued.

use super::{Error, Redirect};
use crate::display_name;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use url::{Host, Url};

pub const MAX_DOCUMENT_BYTES: usize = 16 << 10;
const MAX_ID_BYTES: usize = 4096;
const ID_PREFIX: &str = "bmcp1_";
/// Last labels that never name a host on the public internet.
const PRIVATE_DOMAINS: [&str; 12] = [
    "arpa",
    "corp",
    "home",
    "internal",
    "intranet",
    "invalid",
    "lan",
    "local",
    "localdomain",
    "localhost",
    "onion",
    "svc",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Client {
    pub id: String,
    pub name: String,
    /// The host that published the metadata document: the only fact about a client that is verified.
    pub publisher: Option<String>,
    redirects: Vec<Redirect>,
}

impl Client {
    /// RFC 7591. Whatever authentication was asked for, the client is registered as a public one.
    pub fn register(metadata: &[u8]) -> Result<Self, Error> {
        let mut client = Self::describe(&parse(metadata)?)?;
        let kept = json!({"client_name": client.name, "redirect_uris": client.redirect_uris()});
        client.id = format!("{ID_PREFIX}{}", URL_SAFE_NO_PAD.encode(kept.to_string()));
        if client.id.len() > MAX_ID_BYTES {
            return Err(invalid("the name and redirect URIs together must be under 3,000 bytes"));
        }
        Ok(client)
    }

    pub fn registration(&self, now: u64) -> Value {
        json!({
            "client_id": self.id,
            "client_id_issued_at": now / 1000,
            "client_name": self.name,
            "redirect_uris": self.redirect_uris(),
            "token_endpoint_auth_method": "none",
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
        })
    }

    pub fn from_id(id: &str) -> Result<Self, Error> {
        let metadata = id.strip_prefix(ID_PREFIX).and_then(|encoded| URL_SAFE_NO_PAD.decode(encoded).ok());
        (metadata.and_then(|metadata| Self::register(&metadata).ok()).filter(|client| client.id == id))
            .ok_or_else(|| Error::new("invalid_client", "client_id is not one that this gateway registered"))
    }

    /// `document` is what `url` served.
    pub fn from_document(url: &Url, document: &[u8]) -> Result<Self, Error> {
        let metadata = parse(document)?;
        if metadata.get("client_id").and_then(Value::as_str) != Some(url.as_str()) {
            return Err(invalid("the metadata document's client_id is not its own URL"));
        }
        // ChatGPT prefers private_key_jwt, and lists `none` only in the plural field.
        let also = metadata.get("token_endpoint_auth_methods_supported").and_then(Value::as_array);
        let is_public = metadata.get("token_endpoint_auth_method").is_none_or(|method| method == "none")
            || also.is_some_and(|methods| methods.iter().any(|method| method == "none"));
        if !is_public {
            return Err(invalid("the client must support the token endpoint authentication method none"));
        }
        Ok(Self { id: url.as_str().into(), publisher: url.host_str().map(Into::into), ..Self::describe(&metadata)? })
    }

    pub fn redirect(&self, asked: Option<&str>) -> Result<Redirect, Error> {
        let asked = Redirect::parse(asked.ok_or_else(|| Error::request("redirect_uri is missing"))?);
        (asked.ok().filter(|asked| self.redirects.iter().any(|listed| listed.allows(asked))))
            .ok_or_else(|| Error::request("redirect_uri is not one that the client registered"))
    }

    fn describe(metadata: &Value) -> Result<Self, Error> {
        let bad_redirect = |why: String| Error::new("invalid_redirect_uri", why);
        let listed = metadata.get("redirect_uris").and_then(Value::as_array).filter(|listed| !listed.is_empty());
        let listed = listed.ok_or_else(|| bad_redirect("redirect_uris must list at least one URI".into()))?;
        let redirects = listed.iter().map(|uri| Redirect::parse(uri.as_str().unwrap_or_default()));
        let name = metadata.get("client_name").and_then(Value::as_str).map(display_name);
        Ok(Self {
            id: String::new(),
            name: name.filter(|name| !name.is_empty()).unwrap_or_else(|| "Unnamed client".into()),
            publisher: None,
            redirects: redirects.collect::<Result<_, _>>().map_err(bad_redirect)?,
        })
    }

    fn redirect_uris(&self) -> Vec<&str> {
        self.redirects.iter().map(Redirect::as_str).collect()
    }
}

/// The URL to fetch for a client ID, if it is safe to. Where its name resolves to is for the network layer to check.
pub fn document_url(id: &str, own_origin: &str) -> Result<Url, Error> {
    let is_public = |name: &str| {
        name.rsplit_once('.').is_some_and(|(_, last)| !last.is_empty() && !PRIVATE_DOMAINS.contains(&last))
    };
    // Requiring the normal form rules out dot segments and every odd spelling of a host.
    let url = Url::parse(id).ok().filter(|url| {
        url.as_str() == id
            && id.len() <= MAX_ID_BYTES
            && url.scheme() == "https"
            && matches!(url.host(), Some(Host::Domain(name)) if is_public(name))
            && (url.port(), url.username(), url.password(), url.fragment()) == (None, "", None, None)
            && url.path() != "/"
            && url.origin().ascii_serialization() != own_origin
    });
    let rule = "a client_id URL must be https, with a public host name and a path, and no port, user or fragment";
    url.ok_or_else(|| Error::new("invalid_client", rule))
}

fn parse(metadata: &[u8]) -> Result<Value, Error> {
    let metadata = metadata.strip_prefix("\u{feff}".as_bytes()).unwrap_or(metadata);
    (serde_json::from_slice(metadata).ok().filter(Value::is_object))
        .ok_or_else(|| invalid("the client's metadata is not a JSON object"))
}

fn invalid(why: &str) -> Error {
    Error::new("invalid_client_metadata", why)
}
