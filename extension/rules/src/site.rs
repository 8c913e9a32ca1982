//! One entry of a list of sites, read as people type it.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};
use url::{Host, Url};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Site {
    /// None is either of http and https.
    secure: Option<bool>,
    /// Empty, with `subdomains`, is every host.
    host: String,
    subdomains: bool,
    /// None is any port.
    port: Option<u16>,
}

/// One spelling for each host.
fn canonical(host: &Host<impl AsRef<str>>) -> String {
    match host {
        Host::Domain(name) => name.as_ref().trim_end_matches('.').to_owned(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => address.to_ipv4_mapped().map_or_else(|| format!("[{address}]"), |four| four.to_string()),
    }
}

fn is_below(host: &str, parent: &str) -> bool {
    host.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.'))
}

fn default_port(secure: bool) -> u16 {
    if secure { 443 } else { 80 }
}

impl Site {
    fn covers(&self, host: &str) -> bool {
        match self.subdomains {
            _ if host == self.host => true,
            true => self.host.is_empty() || is_below(host, &self.host),
            // Browsers hide `www.`, so a bare name stands for both.
            false => self.secure.is_none() && host.strip_prefix("www.") == Some(&self.host),
        }
    }

    pub fn matches(&self, url: &Url) -> bool {
        self.secure.is_none_or(|secure| secure == matches!(url.scheme(), "https" | "wss"))
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
            && url.host().is_some_and(|host| self.covers(&canonical(&host)))
    }

    /// A leading dot marks a cookie that subdomains get too.
    pub fn receives_cookie(&self, domain: &str) -> bool {
        let host = domain.trim_matches('.');
        self.covers(host) || (domain.starts_with('.') && is_below(&self.host, host))
    }

    fn read(typed: &str) -> Result<Self, &'static str> {
        let (scheme, rest) = typed.split_once("://").unwrap_or(("*", typed));
        let secure = match scheme.to_ascii_lowercase().as_str() {
            "*" => None,
            "http" => Some(false),
            "https" => Some(true),
            _ => return Err("only http and https sites can be listed"),
        };
        let (authority, path) = rest.split_once(['/', '?', '#']).unwrap_or((rest, ""));
        if !matches!(path, "" | "*") {
            return Err("a rule covers a whole site, so leave out the path");
        }
        let (name, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            None => (authority, secure.map(default_port)),
            Some((name, "*")) => (name, None),
            Some((name, port)) => (name, Some(port.parse().map_err(|_| "its port must be a number up to 65535")?)),
        };
        if name == "*" {
            return Ok(Self { secure, host: String::new(), subdomains: true, port });
        }
        let parent = name.strip_prefix("*.").or_else(|| name.strip_prefix('.'));
        let name = parent.unwrap_or(name);
        if name.contains('*') {
            return Err("a star stands only at the start, as in *.example.com");
        }
        const LIKE: &str = "write one site, such as example.com, *.example.com or http://localhost:3000";
        let host = Host::parse(name).map_err(|_| LIKE)?;
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        match host {
            Host::Domain(ref name) if !name.strip_suffix('.').unwrap_or(name).split('.').all(is_label) => Err(LIKE),
            Host::Ipv4(_) | Host::Ipv6(_) if parent.is_some() => Err("an IP address has no subdomains"),
            _ => Ok(Self { secure, host: canonical(&host), subdomains: parent.is_some(), port }),
        }
    }
}

impl FromStr for Site {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let is_wrapping = |letter: char| letter.is_whitespace() || "\"'“”‘’<>\u{feff}\u{200b}".contains(letter);
        let bare = typed.trim_matches(is_wrapping);
        Self::read(bare).map_err(|why| format!("{:?} is not a site: {why}", bare.chars().take(100).collect::<String>()))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = self.secure.map_or("", |secure| if secure { "https://" } else { "http://" });
        let star = match self.subdomains {
            true if self.host.is_empty() => "*",
            true => "*.",
            false => "",
        };
        write!(out, "{scheme}{star}{}", self.host)?;
        match self.port {
            port if port == self.secure.map(default_port) => Ok(()),
            Some(port) => write!(out, ":{port}"),
            None => write!(out, ":*"),
        }
    }
}

impl TryFrom<String> for Site {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        typed.parse()
    }
}

impl From<Site> for String {
    fn from(site: Site) -> Self {
        site.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_sites_as_typed() {
        for (typed, meant) in [
            (" Example.COM. ", "example.com"),
            ("HTTPS://example.com:443/", "https://example.com"),
            ("“.example.com”", "*.example.com"),
            ("*://*.example.com/*", "*.example.com"),
            ("http://localhost:*", "http://localhost:*"),
            ("bücher.example:8080", "xn--bcher-kva.example:8080"),
            ("[::1]", "[::1]"),
            ("[::ffff:127.0.0.1]:3000", "127.0.0.1:3000"),
            ("*", "*"),
        ] {
            assert_eq!(typed.parse::<Site>().unwrap().to_string(), meant);
        }
    }

    #[test]
    fn names_what_is_wrong() {
        for (typed, cause) in [
            ("example.com/team", "leave out the path"),
            ("ftp://example.com", "only http"),
            ("exam*.com", "a star"),
            ("example.com:http", "port"),
            ("a.com, b.com", "one site"),
            ("a.com,b.com", "one site"),
            ("me@example.com", "one site"),
            ("", "one site"),
            ("*.10.0.0.1", "no subdomains"),
        ] {
            assert!(typed.parse::<Site>().unwrap_err().contains(cause), "{typed}");
        }
    }

    #[test]
    fn matches_by_parsed_origin() {
        for (site, address, expected) in [
            ("example.com", "http://user@EXAMPLE.com.:81/a", true),
            ("example.com", "https://www.example.com", true),
            ("example.com", "https://mail.example.com", false),
            ("example.com", "https://example.com.other.test", false),
            ("example.com", "https://example.com@other.test/example.com", false),
            ("*.example.com", "https://a.b.example.com", true),
            ("*.example.com", "https://example.com", true),
            ("*.example.com", "https://notexample.com", false),
            ("https://example.com", "wss://example.com", true),
            ("https://example.com", "http://example.com", false),
            ("https://example.com", "https://example.com:8443", false),
            ("https://example.com", "https://www.example.com", false),
            ("127.0.0.1:3000", "http://2130706433:3000", true),
            ("127.0.0.1:3000", "http://[::ffff:7f00:1]:3000", true),
            ("127.0.0.1:3000", "http://127.0.0.1:3001", false),
        ] {
            let matches = site.parse::<Site>().unwrap().matches(&address.parse().unwrap());
            assert_eq!(matches, expected, "{site} on {address}");
        }
    }

    #[test]
    fn whatever_is_read_is_stored_as_the_same_site() {
        let pieces =
            ["*", ".", "*.", "a", "É", "b.c", ":", "80", "443", "/", "://", "https://", "http://", "[::1]", " ", "%2a"];
        let (mut random, mut read) = (fastrand::Rng::with_seed(7), 0);
        for _ in 0..20_000 {
            let typed: String = (0..random.usize(1..6)).map(|_| random.choice(pieces).unwrap()).collect();
            if let Ok(site) = typed.parse::<Site>() {
                assert_eq!(site.to_string().parse(), Ok(site), "{typed}");
                read += 1;
            }
        }
        assert!(read > 1000);
    }
}
