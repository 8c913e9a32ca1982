//! One login, and the rules for a list of them.

use super::totp::Totp;
use crate::error::{Error, Result, refuse};
use crate::text::quote;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use url::{Host, Url};

pub const MAX_ENTRIES: usize = 10_000;
const MAX_NAME_CHARACTERS: usize = 200;
const MAX_FIELD_CHARACTERS: usize = 4096;

/// Has no `Debug`, so that it cannot end up in a message.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub origin: String,
    pub name: String,
    pub username: String,
    pub password: String,
    pub url: String,
    /// A base32 key or an `otpauth:` URI.
    pub totp: String,
    pub updated_at: u64,
}

/// The origin of an address as people type it. One without a scheme is https, unless it is this machine or an IP address.
pub fn origin_of(address: &str) -> Result<String> {
    let address = address.trim();
    let is_local = |url: &Url| !matches!(url.host(), Some(Host::Domain(name)) if name != "localhost");
    let parsed = match address.contains("://") {
        true => Url::parse(address).ok(),
        false => (Url::parse(&format!("http://{address}")).ok().filter(is_local))
            .or_else(|| Url::parse(&format!("https://{address}")).ok())
            .filter(|url| url.username().is_empty() && !address.starts_with('/')),
    };
    match parsed.filter(|url| matches!(url.scheme(), "http" | "https")) {
        Some(url) => Ok(url.origin().ascii_serialization()),
        None => refuse!("{} is not a web address, such as https://example.com.", quote(address, 80)),
    }
}

impl Entry {
    pub fn is(&self, origin: &str, name: &str) -> bool {
        self.origin == origin && self.name == name
    }

    pub fn default_name(username: &str) -> String {
        Some(username.trim()).filter(|name| !name.is_empty()).unwrap_or("default").to_owned()
    }

    pub fn check(&self) -> Result<()> {
        if self.name.chars().count() > MAX_NAME_CHARACTERS {
            refuse!("A name may have at most {MAX_NAME_CHARACTERS} characters.");
        }
        let fields = [&self.origin, &self.username, &self.password, &self.url, &self.totp];
        if fields.iter().any(|field| field.chars().count() > MAX_FIELD_CHARACTERS) {
            refuse!("An address, username, password or key may have at most {MAX_FIELD_CHARACTERS} characters.");
        }
        if self.password.contains(['\r', '\n']) || self.username.contains(['\r', '\n']) {
            refuse!("A username or password cannot hold a line break.");
        }
        if self.username.is_empty() && self.password.is_empty() && self.totp.is_empty() {
            refuse!("An entry needs a username, a password or a one-time code key.");
        }
        self.generator().map(drop)
    }

    pub fn generator(&self) -> Result<Option<Totp>> {
        (!self.totp.is_empty()).then(|| Totp::parse(&self.totp)).transpose()
    }

    pub fn secrets(&self) -> impl Iterator<Item = String> {
        let key = self.generator().ok().flatten().map(|totp| totp.key_text());
        [self.password.clone(), self.totp.clone()].into_iter().chain(key)
    }

    /// The entry of that name, or without a name the origin's only one.
    pub fn pick<'a>(entries: &'a [Self], origin: &str, name: Option<&str>) -> Result<&'a Self> {
        let here: Vec<_> = entries.iter().filter(|entry| entry.origin == origin).collect();
        let found = match (name, here.as_slice()) {
            (Some(name), _) => here.iter().find(|entry| entry.name == name),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        found.copied().ok_or_else(|| {
            let names = here.iter().take(20).map(|entry| quote(&entry.name, 200)).collect::<Vec<_>>().join(", ");
            Error::refused(match name {
                _ if here.is_empty() => format!(
                    "The vault has no entry for {origin}. An entry serves only its exact origin; vault action=list shows them."
                ),
                Some(name) => format!("The vault has no entry {} for {origin}. It has: {names}.", quote(name, 200)),
                None => format!("The vault has several entries for {origin}. Name one of: {names}."),
            })
        })
    }
}

/// Adds entries and overwrites none: a taken name is varied. Says of each whether it brought anything new.
pub fn merge(entries: &mut Vec<Entry>, incoming: Vec<Entry>) -> Vec<bool> {
    let mut sites: HashMap<String, Vec<Entry>> = HashMap::new();
    entries.drain(..).for_each(|entry| sites.entry(entry.origin.clone()).or_default().push(entry));
    let add = |mut new: Entry| {
        let site = sites.entry(new.origin.clone()).or_default();
        let is_same = |old: &&mut Entry| {
            (&old.username, &old.password) == (&new.username, &new.password)
                && (old.totp == new.totp || old.totp.is_empty() || new.totp.is_empty())
        };
        if let Some(old) = site.iter_mut().find(is_same) {
            let gains_key = old.totp.is_empty() && !new.totp.is_empty();
            if gains_key {
                old.totp = new.totp;
            }
            return gains_key;
        }
        let is_free = |name: &String| site.iter().all(|old| old.name != *name);
        let stem: String = new.name.chars().take(MAX_NAME_CHARACTERS / 2).collect();
        let tells_apart = !new.username.is_empty() && new.username != new.name && new.username.len() < 90;
        let by_user = tells_apart.then(|| format!("{stem} ({})", new.username));
        let numbered = (site.len().max(1) + 1..).map(|number| format!("{stem} ({number})"));
        new.name = [new.name.clone()].into_iter().chain(by_user).chain(numbered).find(is_free).unwrap_or_default();
        site.push(new);
        true
    };
    let added = incoming.into_iter().map(add).collect();
    entries.extend(sites.into_values().flatten());
    added
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_an_origin_as_people_type_it() {
        for (typed, origin) in [
            (" HTTPS://Example.com:443/in?x=1 ", "https://example.com"),
            ("example.com/login", "https://example.com"),
            ("example.com:8443", "https://example.com:8443"),
            ("localhost:3000", "http://localhost:3000"),
            ("192.168.1.1", "http://192.168.1.1"),
            ("https://bücher.example", "https://xn--bcher-kva.example"),
            ("https://bank.example@evil.example", "https://evil.example"),
        ] {
            assert_eq!(origin_of(typed).unwrap(), origin);
        }
        for typed in ["", "about:blank", "android://abc@com.app/", "my bank", "file:///a", "me@example.com", "/in"] {
            assert!(origin_of(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn merging_loses_no_login_repeats_no_name_and_is_idempotent() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let mut word = |words: [&str; 3]| words[random.usize(..3)].to_owned();
            let entry = |_| Entry {
                origin: word(["a", "a", "b"]),
                name: word(["x", "x (2)", "x (u)"]),
                username: word(["u", "v", ""]),
                password: word(["1", "2", "3"]),
                ..Entry::default()
            };
            let (incoming, mut entries): (Vec<_>, _) = ((0..12).map(entry).collect(), Vec::new());
            merge(&mut entries, incoming.clone());
            let login = |entry: &Entry| [&entry.origin, &entry.username, &entry.password].map(String::clone);
            assert!(incoming.iter().all(|new| entries.iter().any(|kept| login(kept) == login(new))));
            assert!(
                entries.iter().all(|one| entries.iter().filter(|other| other.is(&one.origin, &one.name)).count() == 1)
            );
            assert!(!merge(&mut entries, incoming).contains(&true));
        }
    }
}
