//! Hides credentials in captured traffic: by the name that they go under, and passwords by their value too.

use super::listing::Ring;
use crate::state::tab::TabState;
use crate::tools::prelude::*;
use url::form_urlencoded;

/// Needs no escaping in a URL, a header or JSON.
pub const HIDDEN: &str = "***";
/// A shorter value would match ordinary text.
const SHORTEST_PASSWORD: usize = 4;
/// How deep one format is followed into another, such as JSON in a form in a URL.
const MAX_NESTING: usize = 4;

const SECRET_PARTS: &str = "password passwd passphrase passcode secret apikey credential authorization signature sessionid \
                            sessid privatekey accesskey subscriptionkey csrf xsrf cardnumber samlresponse assertion codeverifier";
const SECRET_WORDS: &str = "pass pwd pw psw pin otp totp auth jwt sid sig session cookie cvv cvc";
/// Credentials in a query or a form, but ordinary words anywhere else.
const SECRET_PARAMETERS: [&str; 3] = ["code", "key", "ticket"];

#[derive(Default)]
struct Known(Ring<String, 50>);

/// Notes what went into a password field, which may be posted under any name and be gone before anyone asks.
pub fn remember_password(tab: &TabState, password: &str) {
    let known = tab.slots.get::<Known>();
    let known = &mut known.borrow_mut().0;
    known.items.retain(|other| other != password);
    known.push(password.to_owned());
}

/// The passwords known in any tab, as a form that is sent by GET puts them in an address.
pub fn passwords_in_addresses(engine: &crate::Engine) -> Vec<String> {
    let of_tab = |tab: &TabState| tab.slots.get::<Known>().borrow().0.items.iter().cloned().collect::<Vec<_>>();
    let known = engine
        .tab_states()
        .into_iter()
        .flat_map(|tab| of_tab(&tab))
        .filter(|password| password.len() >= SHORTEST_PASSWORD);
    known.map(|password| form_urlencoded::byte_serialize(password.as_bytes()).collect()).collect()
}

fn is_secret_name(name: &str) -> bool {
    let mut spaced = String::with_capacity(name.len());
    let mut after_lowercase = false;
    for letter in name.chars() {
        if after_lowercase && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        after_lowercase = letter.is_ascii_lowercase();
    }
    let joined = spaced.replace(' ', "");
    let is_secret_word = |word: &str| word.ends_with("token") || SECRET_WORDS.split(' ').any(|secret| secret == word);
    spaced.split_whitespace().any(is_secret_word) || SECRET_PARTS.split_whitespace().any(|part| joined.contains(part))
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

fn split_where(text: &str, ends: impl FnMut(char) -> bool) -> (&str, &str) {
    text.split_at_checked(text.find(ends).unwrap_or(text.len())).unwrap_or((text, ""))
}

/// Given the text after a name, the length of what leads up to its value and the text after that value.
fn assigned_value(after_name: &str) -> Option<(usize, &str)> {
    let sign = after_name.trim_start_matches(['\\', '"', '\'', ']', ' ']);
    let start = sign.strip_prefix([':', '=', '>'])?.trim_start_matches(' ');
    let (value, rest) = if sign.starts_with('>') {
        (start, split_where(start, |character| character == '<').1)
    } else if let Some(value) = start.strip_prefix("\\\"") {
        (value, value.find("\\\"").and_then(|end| value.get(end..)).unwrap_or_default())
    } else if let Some(value) = start.strip_prefix(['"', '\'']) {
        let mut is_escaped = false;
        let closes = |character| {
            let closes = !is_escaped && start.starts_with(character);
            is_escaped = !is_escaped && character == '\\';
            closes
        };
        (value, split_where(value, closes).1)
    } else {
        let (bare, rest) = split_where(start, |character| "&,;}\"\r\n".contains(character));
        // A sentence may quote a URL, and go on after it.
        (start, bare.find("' ").and_then(|end| start.get(end..)).unwrap_or(rest))
    };
    (value.trim_start().len() > rest.len()).then(|| (after_name.len() - value.len(), rest))
}

/// For text of no known format, or cut short: hides JSON web tokens, and whatever is assigned to a secret name.
fn hide_assignments(text: &str) -> String {
    let (mut masked, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        let (gap, from_name) = split_where(rest, is_name_character);
        let (name, after) = split_where(from_name, |character| !is_name_character(character));
        let is_web_token = name.starts_with("eyJ") && name.matches('.').count() >= 2;
        masked.extend([gap, if is_web_token { HIDDEN } else { name }]);
        rest = after;
        let may_be_assigned = !gap.ends_with("</") && after.starts_with(['\\', '"', '\'', ']', ' ', ':', '=', '>']);
        if may_be_assigned
            && is_secret_name(name)
            && let Some((lead, after_value)) = assigned_value(after)
        {
            masked.extend([after.get(..lead).unwrap_or_default(), HIDDEN]);
            rest = after_value;
        }
    }
    masked
}

fn hide_cookie(cookie: &str) -> String {
    cookie.split_once('=').map_or_else(|| HIDDEN.to_owned(), |(name, _)| format!("{name}={HIDDEN}"))
}

#[derive(Default)]
pub struct Mask {
    /// Longest first, so that one which contains another is hidden whole.
    passwords: Vec<String>,
}

impl Mask {
    fn new(mut passwords: Vec<String>) -> Self {
        passwords.retain(|password| password.chars().count() >= SHORTEST_PASSWORD);
        passwords.sort_by_key(|password| std::cmp::Reverse(password.len()));
        Self { passwords }
    }

    /// Knows the passwords that agents have typed in the tab, and those that its fields hold or were seen to hold.
    pub async fn of(tab: &Tab<'_>) -> Self {
        let mut passwords = Vec::new();
        if !tab.state.unresponsive.get() {
            let held = tab.ask_all::<Vec<String>>("secrets", json!({})).await.unwrap_or_default();
            passwords.extend(held.into_iter().flat_map(|(_, values)| values));
        }
        passwords.iter().for_each(|password| remember_password(&tab.state, password));
        passwords.extend(tab.state.slots.get::<Known>().borrow().0.items.iter().cloned());
        Self::new(passwords)
    }

    /// Knows the passwords that have been seen in any tab, and asks no page.
    pub fn of_every_tab(engine: &crate::Engine) -> Self {
        let of_tab = |tab: &TabState| tab.slots.get::<Known>().borrow().0.items.iter().cloned().collect::<Vec<_>>();
        Self::new(engine.tab_states().iter().flat_map(|tab| of_tab(tab)).collect())
    }

    /// Hides only the known passwords.
    pub fn passwords(&self, text: &str) -> String {
        self.passwords.iter().fold(text.to_owned(), |text, password| {
            let quoted = Value::from(password.as_str()).to_string();
            let in_json = quoted.get(1..quoted.len() - 1).unwrap_or(password);
            text.replace(in_json, HIDDEN).replace(password, HIDDEN)
        })
    }

    pub fn prose(&self, text: &str) -> String {
        hide_assignments(&self.passwords(text))
    }

    pub fn url(&self, url: &str) -> String {
        self.nested_url(url, 0)
    }

    pub fn body(&self, body: &str) -> String {
        self.nested(body, 0)
    }

    pub fn header(&self, name: &str, value: &str) -> String {
        match name.to_ascii_lowercase().as_str() {
            "cookie" => value.split(';').map(hide_cookie).collect::<Vec<_>>().join(";"),
            "set-cookie" => {
                let (cookie, attributes) = split_where(value, |character| character == ';');
                hide_cookie(cookie) + attributes
            }
            "authorization" | "proxy-authorization" => {
                value.split_once(' ').map_or_else(|| HIDDEN.to_owned(), |(scheme, _)| format!("{scheme} {HIDDEN}"))
            }
            "referer" | "location" | "content-location" | ":path" => self.url(value),
            lowercase if lowercase.starts_with("access-control-") => value.to_owned(),
            lowercase if is_secret_name(name) || lowercase.ends_with("-key") => HIDDEN.to_owned(),
            _ => self.prose(value),
        }
    }

    fn nested_url(&self, url: &str, depth: usize) -> String {
        let (place, mut rest) = split_where(url, |character| matches!(character, '?' | '#'));
        let (scheme, address) = place.split_at_checked(place.find("://").map_or(0, |at| at + 3)).unwrap_or(("", place));
        let (authority, path) = split_where(address, |character| character == '/');
        let authority = authority.rsplit_once('@').map_or(authority.to_owned(), |(_, host)| format!("{HIDDEN}@{host}"));
        let mut masked = format!("{scheme}{authority}{}", self.prose(path));
        while let Some((mark, after)) = rest.split_at_checked(1) {
            let (pairs, next) = split_where(after, |character| character == '#' || (character == '?' && mark == "#"));
            masked.extend([mark, &self.form(pairs, depth)]);
            rest = next;
        }
        masked
    }

    fn form(&self, pairs: &str, depth: usize) -> String {
        let mask_pair = |pair: &str| {
            let (Some((written, _)), Some((name, value))) =
                (pair.split_once('='), form_urlencoded::parse(pair.as_bytes()).next())
            else {
                return self.prose(pair);
            };
            let is_secret = is_secret_name(&name) || SECRET_PARAMETERS.contains(&name.to_ascii_lowercase().as_str());
            let masked =
                if is_secret && !value.is_empty() { HIDDEN.to_owned() } else { self.nested(&value, depth + 1) };
            match masked == value {
                true => self.passwords(pair),
                false => {
                    format!("{written}={}", form_urlencoded::byte_serialize(masked.as_bytes()).collect::<String>())
                }
            }
        };
        pairs.split('&').map(mask_pair).collect::<Vec<_>>().join("&")
    }

    fn nested(&self, text: &str, depth: usize) -> String {
        if self.passwords.iter().any(|password| password == text) {
            return HIDDEN.to_owned();
        }
        if depth > MAX_NESTING {
            return self.prose(text);
        }
        if text.trim_start().starts_with(['{', '['])
            && let Ok(json) = serde_json::from_str::<Value>(text)
        {
            let masked = self.json(&json, depth);
            return if masked == json { text.to_owned() } else { masked.to_string() };
        }
        let is_one_word = !text.contains(|character: char| character.is_whitespace() || "\"<".contains(character));
        match text.split_once("\r\n") {
            Some((boundary, _)) if boundary.starts_with("--") => self.multipart(text, boundary, depth),
            _ if is_one_word && (text.starts_with('/') || text.starts_with("http") && text.contains("://")) => {
                self.nested_url(text, depth)
            }
            _ if is_one_word && text.contains('=') => self.form(text, depth),
            _ => self.prose(text),
        }
    }

    fn json(&self, value: &Value, depth: usize) -> Value {
        match value {
            Value::String(text) => self.nested(text, depth + 1).into(),
            Value::Array(items) => items.iter().map(|item| self.json(item, depth)).collect(),
            Value::Object(fields) => {
                // A serialised form is a list of `{name, value}`.
                let names_a_secret = is_secret_name(text_at(value, "/name"));
                let mask_field = |(name, field): (&String, &Value)| {
                    let is_secret = is_secret_name(name) || (names_a_secret && name == "value");
                    let is_hidden = is_secret && !field.is_null() && !field.is_boolean();
                    (name.clone(), if is_hidden { HIDDEN.into() } else { self.json(field, depth) })
                };
                fields.iter().map(mask_field).collect::<Object>().into()
            }
            Value::Number(number) if self.passwords.contains(&number.to_string()) => HIDDEN.into(),
            other => other.clone(),
        }
    }

    fn multipart(&self, body: &str, boundary: &str, depth: usize) -> String {
        let mask_part = |part: &str| {
            let Some((head, content)) = part.split_once("\r\n\r\n") else { return self.prose(part) };
            let name = head.split_once(" name=\"").and_then(|(_, rest)| rest.split('"').next()).unwrap_or_default();
            let content = content.strip_suffix("\r\n").unwrap_or(content);
            let content = if is_secret_name(name) { HIDDEN.to_owned() } else { self.nested(content, depth + 1) };
            format!("{head}\r\n\r\n{content}\r\n")
        };
        body.split(boundary).map(mask_part).collect::<Vec<_>>().join(boundary)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_credentials_in_urls() {
        for (url, masked) in [
            (
                "https://a.test/p?q=a%20b&author=me&max_tokens=5#top",
                "https://a.test/p?q=a%20b&author=me&max_tokens=5#top",
            ),
            ("https://me:pw@a.test/@x?apiKey=1&code=2&x=", "https://***@a.test/@x?apiKey=***&code=***&x="),
            ("https://a.test/#/in?access_token=1&state=2", "https://a.test/#/in?access_token=***&state=2"),
            ("https://a.test/?next=%2Fin%3Ftoken%3D1", "https://a.test/?next=%2Fin%3Ftoken%3D***"),
            ("https://a.test/x;jsessionid=1", "https://a.test/x;jsessionid=***"),
            ("https://a.test/r/eyJh.eyJz.c2ln/go", "https://a.test/r/***/go"),
        ] {
            assert_eq!(Mask::default().url(url), masked);
        }
    }

    #[test]
    fn hides_credentials_in_bodies_of_any_format() {
        for (body, masked) in [
            ("user%5Bpassword%5D=a+b&name=Zo%C3%AB", "user%5Bpassword%5D=***&name=Zo%C3%AB"),
            (r#"{"a": {"newPassword": "x", "pin": 1}, "b": 2}"#, r#"{"a":{"newPassword":"***","pin":"***"},"b":2}"#),
            (r#"{ "passenger": "Al" }"#, r#"{ "passenger": "Al" }"#),
            (r#"[{"name":"pwd","value":"x"}]"#, r#"[{"name":"pwd","value":"***"}]"#),
            (r#"{"q":"{ in(password: \"a b\") }"}"#, r#"{"q":"{ in(password: \"***\") }"}"#),
            (r#"{"password":"a\"b","token":"cut sho"#, r#"{"password":"***","token":"***"#),
            (r#"42["in","{\"password\":\"x\"}"]"#, r#"42["in","{\"password\":\"***\"}"]"#),
            ("Access to 'http://a/?token=x' failed", "Access to 'http://a/?token=***' failed"),
            ("<a><Password>x y</Password> ok</a>", "<a><Password>***</Password> ok</a>"),
            ("user=me\r\npassword=a b\r\n", "user=me\r\npassword=***\r\n"),
            ("--b\r\nX: y; name=\"pass\"\r\n\r\nx\r\n--b--\r\n", "--b\r\nX: y; name=\"pass\"\r\n\r\n***\r\n--b--\r\n"),
        ] {
            assert_eq!(Mask::default().body(body), masked);
        }
    }

    #[test]
    fn hides_credentials_in_headers() {
        for (name, value, masked) in [
            ("Authorization", "Bearer x", "Bearer ***"),
            ("Cookie", "a=1; b=2=", "a=***; b=***"),
            ("Set-Cookie", "a=1; Path=/", "a=***; Path=/"),
            ("X-Api-Key", "x", "***"),
            (":authority", "a.test", "a.test"),
            ("Access-Control-Allow-Credentials", "true", "true"),
        ] {
            assert_eq!(Mask::default().header(name, value), masked);
        }
    }

    #[test]
    fn a_known_password_is_hidden_under_any_name_and_encoding() {
        let alphabet: Vec<_> = "ab&=+%\"\\ é/?#{<'\r\n-".chars().collect();
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let noise: String = (0..random.usize(..12)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let password = format!("QQ{noise}ZZ");
            let mask = Mask::new(vec![password.clone()]);
            let form = form_urlencoded::Serializer::new(String::new()).append_pair("x", &password).finish();
            for masked in [
                mask.body(&form),
                mask.url(&format!("http://a.test/?{form}")),
                mask.body(&json!({"x": [password]}).to_string()),
                mask.body(&format!("{noise} said {password}")),
            ] {
                assert!(!masked.contains("QQ") && !masked.contains("ZZ"), "{password:?} shows in {masked:?}");
            }
        }
    }
}
