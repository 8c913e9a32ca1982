//! What can be done with an intercepted request, and the standing rules that do it without the agent.

use super::traffic::{Headers, header, read_headers};
use crate::driver::cdp::Command;
use crate::tools::prelude::*;
use base64::{Engine as _, engine::general_purpose::STANDARD};

const MAX_BODY_BYTES: usize = 8 << 20;
/// The browser refuses these, or overwrites them after interception.
const FIXED_REQUEST_HEADERS: &str =
    "connection content-length cookie cookie2 host keep-alive set-cookie te trailer transfer-encoding upgrade";

choice!(
    pub enum Reason {
        Failed = "Failed",
        Aborted = "Aborted",
        TimedOut = "TimedOut",
        AccessDenied = "AccessDenied",
        ConnectionClosed = "ConnectionClosed",
        ConnectionReset = "ConnectionReset",
        ConnectionRefused = "ConnectionRefused",
        ConnectionAborted = "ConnectionAborted",
        ConnectionFailed = "ConnectionFailed",
        NameNotResolved = "NameNotResolved",
        InternetDisconnected = "InternetDisconnected",
        AddressUnreachable = "AddressUnreachable",
        BlockedByClient = "BlockedByClient",
    }
);

/// Case-blind substrings of a URL, in which `*` stands for anything. None at all matches every URL.
#[derive(Clone, Default, PartialEq)]
pub struct Patterns(pub Vec<String>);

impl Patterns {
    pub fn matches(&self, url: &str) -> bool {
        let url = url.to_lowercase();
        let matches = |pattern: &String| {
            let pattern = pattern.to_lowercase();
            pattern.split('*').try_fold(url.as_str(), |rest, part| Some(rest.split_once(part)?.1)).is_some()
        };
        self.0.is_empty() || self.0.iter().any(matches)
    }
}

/// A request that the browser is holding.
#[derive(Clone)]
pub struct Request {
    pub id: String,
    pub url: String,
    pub method: String,
    pub headers: Headers,
}

impl Request {
    pub fn read(params: &Value) -> Self {
        let [id, url, method] =
            ["/requestId", "/request/url", "/request/method"].map(|at| text_at(params, at).to_owned());
        Self { id, url, method, headers: read_headers(params.pointer("/request/headers")) }
    }

    /// The method that a CORS preflight asks about.
    pub fn preflight_for(&self) -> Option<&str> {
        header(&self.headers, "access-control-request-method").filter(|_| self.method == "OPTIONS")
    }

    pub fn fail(&self, reason: Reason) -> Command {
        ("Fetch.failRequest", json!({"requestId": self.id, "errorReason": reason}))
    }

    pub fn proceed(&self, edits: &Edits, pause_at_response: bool) -> Command {
        let mut params = Object::from_iter([("requestId".into(), self.id.as_str().into())]);
        params.extend((!edits.0.is_empty()).then(|| ("headers".into(), edits.applied_to(self.headers.clone()))));
        params.extend(pause_at_response.then(|| ("interceptResponse".into(), true.into())));
        ("Fetch.continueRequest", params.into())
    }

    /// A page may read a made-up reply from any origin, unless the reply's own headers say otherwise.
    pub fn fulfill(&self, reply: &Reply) -> Command {
        let mut headers = vec![("Content-Type".to_owned(), reply.content_type.clone())];
        if let Some(origin) = header(&self.headers, "origin") {
            let allowed = [
                ("Origin", Some(origin)),
                ("Credentials", Some("true")),
                ("Methods", self.preflight_for()),
                ("Headers", header(&self.headers, "access-control-request-headers")),
            ];
            let allow =
                |(what, value): (&str, Option<&str>)| Some((format!("Access-Control-Allow-{what}"), value?.to_owned()));
            headers.extend(allowed.into_iter().filter_map(allow));
        }
        let headers = reply.headers.applied_to(headers);
        let mut params = json!({"requestId": self.id, "responseCode": reply.status, "responseHeaders": headers, "body": reply.base64});
        if let Some(params) = params.as_object_mut().filter(|_| !has_standard_phrase(reply.status)) {
            params.insert("responsePhrase".into(), "Status".into());
        }
        ("Fetch.fulfillRequest", params)
    }
}

/// The browser refuses any other status unless it is given a phrase.
fn has_standard_phrase(status: u64) -> bool {
    matches!(status, 200..=206 | 300..=305 | 307 | 308 | 400..=417 | 429 | 500..=505)
}

/// Headers to set. An empty value removes one.
#[derive(Clone, Default)]
pub struct Edits(pub Headers);

impl Edits {
    pub fn read(given: Option<Object>) -> Result<Self> {
        let edit = |(name, value): (String, Value)| {
            let name = name.trim().to_owned();
            let is_token = |character: char| character.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(character);
            if name.is_empty() || !name.chars().all(is_token) {
                refuse!("{} is not a header name.", quote(&name, 80));
            }
            match value {
                Value::Null => Ok((name, String::new())),
                Value::Number(_) | Value::Bool(_) => Ok((name, value.to_string())),
                Value::String(text) if !text.trim().contains(['\r', '\n', '\0']) => Ok((name, text.trim().to_owned())),
                _ => refuse!("The value of the header {name} must be one line of text."),
            }
        };
        given.into_iter().flatten().map(edit).collect::<Result<_>>().map(Self)
    }

    pub fn read_for_request(given: Option<Object>) -> Result<Self> {
        let edits = Self::read(given)?;
        let is_fixed =
            |name: &str| name.starts_with("proxy-") || FIXED_REQUEST_HEADERS.split(' ').any(|fixed| fixed == name);
        if let Some((name, _)) = edits.0.iter().find(|(name, _)| is_fixed(&name.to_ascii_lowercase())) {
            refuse!("The browser sets the request header {name} itself, so it cannot be altered.");
        }
        Ok(edits)
    }

    pub fn applied_to(&self, mut headers: Headers) -> Value {
        for (name, value) in &self.0 {
            headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
            headers.extend((!value.is_empty()).then(|| (name.clone(), value.clone())));
        }
        headers.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
    }
}

#[derive(Clone)]
pub struct Reply {
    pub status: u64,
    content_type: String,
    pub headers: Edits,
    base64: String,
    pub was_base64: bool,
}

/// Many plain words are valid base64, so a body counts as that only if it decodes to text or its type is binary.
fn as_base64(body: &str, content_type: Option<&str>) -> Option<Vec<u8>> {
    let bytes = STANDARD.decode(body).ok().filter(|bytes| !bytes.is_empty())?;
    let is_textual = |mime: &str| ["text", "json", "xml", "script", "form"].iter().any(|kind| mime.contains(kind));
    let is_printable =
        |text: &str| text.chars().all(|character| !character.is_control() || character.is_ascii_whitespace());
    let is_padded = body.ends_with('=');
    let is_text = std::str::from_utf8(&bytes).is_ok_and(is_printable) && (is_padded || body.len() >= 8);
    (is_text || content_type.map_or(is_padded, |mime| !is_textual(&mime.to_ascii_lowercase()))).then_some(bytes)
}

impl Reply {
    pub fn new(status: u64, body: &str, content_type: Option<&str>, mut headers: Edits) -> Result<Self> {
        if !(200..600).contains(&status) {
            refuse!("`status` must be from 200 to 599, not {status}.");
        }
        if body.len() > MAX_BODY_BYTES {
            refuse!("`body` can be at most {} MiB.", MAX_BODY_BYTES >> 20);
        }
        let named = content_type.filter(|mime| !mime.trim().is_empty());
        headers.0.extend(Edits::read(named.map(|mime| Object::from_iter([("Content-Type".into(), mime.into())])))?.0);
        let decoded = as_base64(body, named.or(header(&headers.0, "content-type")));
        let bytes = decoded.as_deref().unwrap_or(body.as_bytes());
        let guessed = match bytes.trim_ascii_start().first() {
            Some(b'{' | b'[') if serde_json::from_slice::<Value>(bytes).is_ok() => "application/json",
            Some(b'<') => "text/html; charset=utf-8",
            _ => "text/plain; charset=utf-8",
        };
        // The body was text here, and is sent as UTF-8.
        for (name, mime) in headers.0.iter_mut().filter(|_| !body.is_ascii()) {
            if name.eq_ignore_ascii_case("content-type") && mime.starts_with("text/") && !mime.contains("charset") {
                mime.push_str("; charset=utf-8");
            }
        }
        Ok(Self {
            status,
            content_type: guessed.into(),
            headers,
            base64: STANDARD.encode(bytes),
            was_base64: decoded.is_some(),
        })
    }

    fn preflight() -> Self {
        Self {
            status: 204,
            content_type: "text/plain".into(),
            headers: Edits::default(),
            base64: String::new(),
            was_base64: false,
        }
    }
}

pub enum Effect {
    Mock(Reply),
    Block(Reason),
    Alter { request: Edits, response: Edits },
}

pub struct Rule {
    pub id: u64,
    pub patterns: Patterns,
    pub method: Option<String>,
    pub effect: Effect,
    pub hits: u64,
}

impl Rule {
    fn matches(&self, request: &Request) -> bool {
        let method = request.preflight_for().unwrap_or(&request.method);
        self.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
            && self.patterns.matches(&request.url)
    }

    pub fn summary(&self) -> Value {
        let action = match self.effect {
            Effect::Mock(_) => "mock",
            Effect::Block(_) => "block",
            Effect::Alter { .. } => "alter",
        };
        let patterns: Vec<_> = self.patterns.0.iter().map(|pattern| clip(pattern, 200)).collect();
        let method = self.method.as_deref().unwrap_or("any");
        json!({"rule_id": self.id, "action": action, "patterns": patterns, "method": method, "hits": self.hits})
    }
}

/// The answer of the newest rule that mocks or blocks this request.
pub fn answer(rules: &mut [Rule], request: &Request) -> Option<Command> {
    rules.iter_mut().rev().filter(|rule| rule.matches(request)).find_map(|rule| {
        let command = match &rule.effect {
            Effect::Mock(_) if request.preflight_for().is_some() => return Some(request.fulfill(&Reply::preflight())),
            Effect::Mock(reply) => request.fulfill(reply),
            Effect::Block(reason) => request.fail(*reason),
            Effect::Alter { .. } => return None,
        };
        rule.hits += 1;
        Some(command)
    })
}

/// Lets a request go, altered by every rule that matches it and then by `own`.
pub fn release(rules: &mut [Rule], request: &Request, own: Edits) -> Command {
    let (mut edits, mut alters_response) = (Edits::default(), false);
    for rule in rules.iter_mut().filter(|rule| rule.matches(request)) {
        if let Effect::Alter { request, response } = &rule.effect {
            edits.0.extend(request.0.iter().cloned());
            alters_response |= !response.0.is_empty();
            rule.hits += 1;
        }
    }
    edits.0.extend(own.0);
    request.proceed(&edits, alters_response)
}

/// Lets a response go, altered by every rule that matches its request.
pub fn release_response(rules: &[Rule], request: &Request, params: &Value) -> Command {
    let Some(status) = params.get("responseStatusCode") else { return request.proceed(&Edits::default(), false) };
    let edits = rules.iter().filter(|rule| rule.matches(request)).flat_map(|rule| match &rule.effect {
        Effect::Alter { response, .. } => response.0.clone(),
        _ => Vec::new(),
    });
    let received = super::listing::items_at(params, "/responseHeaders").iter();
    let received = received.map(|header| (text_at(header, "/name").to_owned(), text_at(header, "/value").to_owned()));
    let received: Headers = received.collect();
    let is_page = text_at(params, "/resourceType") == "Document"
        && header(&received, "location").is_none()
        && header(&received, "content-type").is_some_and(|mime| mime.contains("html"));
    let headers = Edits(edits.collect()).applied_to(received);
    let phrase = Some(text_at(params, "/responseStatusText")).filter(|phrase| !phrase.is_empty()).unwrap_or(" ");
    let params =
        json!({"requestId": request.id, "responseCode": status, "responsePhrase": phrase, "responseHeaders": headers});
    // A page's policies, such as its CSP, have been read by now, and are read again only from a whole new response.
    (if is_page { "Fetch.fulfillRequest" } else { "Fetch.continueResponse" }, params)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_a_substring_with_wildcards() {
        let matches = |pattern: &str| Patterns(vec![pattern.into()]).matches("https://a.test/API/v1/items?id=2");
        assert!(["/api/", "**/api/*/items*", "items?id", "*"].into_iter().all(matches));
        assert!(!["/api/v2", "items*api", "items.id"].into_iter().any(matches));
    }

    #[test]
    fn plain_words_are_not_taken_for_base64() {
        for word in ["test", "mock", "true", "null", "1234", "Accepted", "notfound", "mockedresponse12", ""] {
            assert_eq!(as_base64(word, None), None, "{word}");
        }
        assert_eq!(as_base64("aGk=", Some("text/plain")).unwrap(), b"hi");
        assert_eq!(as_base64("eyJhIjoxMjN9", Some("application/json")).unwrap(), br#"{"a":123}"#);
        assert_eq!(as_base64("iVBO", Some("image/png")).unwrap(), b"\x89PN");
    }

    #[test]
    fn a_header_cannot_smuggle_in_another() {
        let read = |headers: Value| Edits::read_for_request(headers.as_object().cloned());
        assert!(read(json!({"X-A": "1\r\nX-B: 2"})).is_err() && read(json!({"X-A: 1": "2"})).is_err());
        assert!(read(json!({"Host": "b.test"})).is_err());
        assert!(Reply::new(200, "", Some("text/html\r\nX-B: 2"), Edits::default()).is_err());
    }
}
