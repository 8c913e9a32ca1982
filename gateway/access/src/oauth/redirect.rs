//! Where a code may be sent.

use url::{Host, Url};

pub const MAX_BYTES: usize = 512;
/// Schemes that a browser handles itself, so that no application stands behind them.
const BROWSER_SCHEMES: [&str; 13] = [
    "about",
    "blob",
    "chrome",
    "data",
    "file",
    "filesystem",
    "ftp",
    "intent",
    "javascript",
    "vbscript",
    "view-source",
    "ws",
    "wss",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Redirect {
    text: String,
    url: Url,
}

impl Redirect {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES || !text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\') {
            return Err(format!("a redirect URI is at most {MAX_BYTES} ASCII characters, without spaces"));
        }
        let url = Url::parse(text).map_err(|error| format!("a redirect URI is malformed: {error}"))?;
        let redirect = Self { text: text.into(), url };
        let Self { url, .. } = &redirect;
        if url.fragment().is_some() || !url.username().is_empty() || url.password().is_some() {
            Err("a redirect URI must have no fragment, user name or password".into())
        } else if BROWSER_SCHEMES.contains(&url.scheme()) || (url.scheme() == "http" && !redirect.is_loopback()) {
            Err("a redirect URI must use https, http on loopback, or an application's own scheme".into())
        } else {
            Ok(redirect)
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Exact, except that a program on loopback takes whichever port is free (RFC 8252).
    pub fn allows(&self, asked: &Self) -> bool {
        self.text == asked.text
            || (self.is_loopback() && asked.is_loopback() && self.without_port() == asked.without_port())
    }

    /// Whether the code goes to a program on the owner's computer, which could be any program there.
    pub fn is_local(&self) -> bool {
        self.url.scheme() != "https"
    }

    /// What the owner is shown. An application's scheme decides who gets the code, whatever host follows it.
    pub fn host(&self) -> String {
        match (self.url.scheme(), self.url.host_str(), self.url.port()) {
            ("http" | "https", Some(host), Some(port)) => format!("{host}:{port}"),
            ("http" | "https", Some(host), None) => host.into(),
            (scheme, ..) => format!("{scheme}://"),
        }
    }

    /// The URL that takes an answer to the client.
    pub fn answer(&self, fields: &[(&str, &str)], state: Option<&str>, issuer: &str) -> String {
        let mut url = self.url.clone();
        (url.query_pairs_mut().extend_pairs(fields))
            .extend_pairs(state.map(|state| ("state", state)))
            .append_pair("iss", issuer);
        url.into()
    }

    fn is_loopback(&self) -> bool {
        self.url.scheme() == "http"
            && match self.url.host() {
                Some(Host::Domain(name)) => name == "localhost",
                Some(Host::Ipv4(address)) => address.is_loopback(),
                Some(Host::Ipv6(address)) => address.is_loopback(),
                None => false,
            }
    }

    /// The host, and the path and query as written.
    fn without_port(&self) -> (Option<&str>, &str) {
        let rest = self.text.split_once("://").map_or(self.text.as_str(), |(_, rest)| rest);
        let path = rest.find(['/', '?']).and_then(|start| rest.get(start..));
        (self.url.host_str(), path.unwrap_or("/"))
    }
}
