//! The captured requests as an HTTP Archive, version 1.2.

use super::listing::{Filter, newest, note_dropped, number_at};
use super::mask::{HIDDEN, Mask};
use super::network::{NOTHING_YET, admitted_url};
use super::sessions::debugged_tab;
use super::traffic::{Entry, Headers, Hop, Response, Traffic, header};
use crate::text::budget;
use crate::tools::files::store;
use crate::tools::prelude::*;
use chrono::{DateTime, SecondsFormat};
use url::{Url, form_urlencoded};

args!(
    struct HarArgs {
        filter: Option<String>,
    }
);

pub const HAR: Tool = tool! {
    name: "har",
    about: "Export captured requests as HAR, with headers, posted data and timings. Use filter to inspect a few.",
    details: "HAR 1.2 of what `network` has captured, with the same `filter`. One that fits a result comes inline; a larger one goes to the \
              file store and comes back as a `file_id`, or without a store is cut to its newest entries. Cookie values, and credentials in \
              headers, URLs and posted data, show as `***`. Posted data is cut at 65,536 characters. For a response's body use `resources`.",
    effect: Reads, on: Tab, needs: ["debugger"], run: har(HarArgs),
};

fn pair(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value})
}

fn parameters(encoded: &str) -> Vec<Value> {
    form_urlencoded::parse(encoded.as_bytes()).map(|(name, value)| pair(&name, &value)).collect()
}

fn masked(headers: &Headers, mask: &Mask) -> Vec<Value> {
    headers.iter().map(|(name, value)| pair(name, &mask.header(name, value))).collect()
}

fn values<'a>(headers: &'a Headers, wanted: &'a str) -> impl Iterator<Item = &'a str> {
    headers.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.as_str())
}

fn cookie_name(cookie: &str) -> &str {
    cookie.split_once('=').map_or("", |(name, _)| name.trim())
}

fn set_cookie(line: &str) -> Value {
    let mut parts = line.split(';').map(str::trim);
    let name = cookie_name(parts.next().unwrap_or_default());
    let attributes = parts.filter_map(|part| {
        let (name, value) = part.split_once('=').unwrap_or((part, ""));
        match name.to_ascii_lowercase().as_str() {
            "path" => Some(("path", value.into())),
            "domain" => Some(("domain", value.into())),
            "httponly" => Some(("httpOnly", true.into())),
            "secure" => Some(("secure", true.into())),
            _ => None,
        }
    });
    [("name", Value::from(name)), ("value", HIDDEN.into())].into_iter().chain(attributes).collect()
}

/// The phases, and their sum. A phase that did not happen is -1, and `ssl` is a part of `connect`.
fn timings(hop: &Hop) -> (Value, f64) {
    let timing = hop.response.as_ref().map_or(&Value::Null, |response| &response.timing);
    let at = |name: &str| number_at(timing, &format!("/{name}")).filter(|offset| *offset >= 0.0);
    let round = |ms: f64| (ms * 1000.0).round() / 1000.0;
    let span = |from, to| Some(round((at(to)? - at(from)?).max(0.0)));
    let queued = at("requestTime").map_or(0.0, |time| ((time - hop.began) * 1000.0).max(0.0));
    let blocked = round(queued + ["dnsStart", "connectStart", "sendStart"].into_iter().find_map(at).unwrap_or(0.0));
    let (dns, connect) = (span("dnsStart", "dnsEnd"), span("connectStart", "connectEnd"));
    let send = span("sendStart", "sendEnd").unwrap_or(0.0);
    let wait = span("sendEnd", "receiveHeadersEnd").unwrap_or_else(|| round((hop.duration_ms() - blocked).max(0.0)));
    let before_body = blocked + dns.unwrap_or(0.0) + connect.unwrap_or(0.0) + send + wait;
    let receive = round((hop.duration_ms() - before_body).max(0.0));
    let [dns, connect, ssl] =
        [dns, connect, span("sslStart", "sslEnd")].map(|phase| phase.map_or(json!(-1), Value::from));
    let phases = json!({"blocked": blocked, "dns": dns, "connect": connect, "ssl": ssl, "send": send, "wait": wait, "receive": receive});
    (phases, round(before_body + receive))
}

fn posted(Entry { hop, sent, .. }: &Entry, mask: &Mask) -> Value {
    let mime = header(sent, "content-type").unwrap_or_default();
    match &hop.body {
        Some(body) => json!({"mimeType": mime, "text": mask.body(body)}),
        None => json!({"mimeType": mime, "text": "", "comment": "The browser did not pass this body on."}),
    }
}

fn with(mut object: Value, name: &str, value: Option<Value>) -> Value {
    if let (Some(fields), Some(value)) = (object.as_object_mut(), value) {
        fields.insert(name.to_owned(), value);
    }
    object
}

fn archived(entry: &Entry, url: &str, mask: &Mask) -> Value {
    let (Entry { exchange, hop, sent, received }, unanswered) = (entry, Response::default());
    let response = hop.response.as_ref().unwrap_or(&unanswered);
    let received = received.unwrap_or(&response.headers);
    let version = match response.protocol.as_str() {
        "h2" => "HTTP/2.0".to_owned(),
        "h3" => "HTTP/3.0".to_owned(),
        other => other.to_uppercase(),
    };
    let cookies =
        values(sent, "cookie").flat_map(|line| line.split(';')).map(|cookie| pair(cookie_name(cookie), HIDDEN));
    let length = header(sent, "content-length").and_then(|length| length.parse::<i64>().ok());
    let request = json!({
        "method": hop.method,
        "url": url,
        "httpVersion": version,
        "cookies": cookies.collect::<Vec<_>>(),
        "headers": masked(sent, mask),
        "queryString": parameters(url.split_once('?').map_or("", |(_, query)| query)),
        "headersSize": -1,
        "bodySize": if hop.has_body { length.unwrap_or(-1) } else { 0 },
    });
    let target = header(received, "location").filter(|_| (300..400).contains(&response.status));
    let target = target.and_then(|location| Url::parse(&hop.url).ok()?.join(location).ok());
    let answer = json!({
        "status": response.status,
        "statusText": response.status_text,
        "httpVersion": version,
        "cookies": values(received, "set-cookie").map(set_cookie).collect::<Vec<_>>(),
        "headers": masked(received, mask),
        "content": {"size": hop.size, "mimeType": if response.mime.is_empty() { "x-unknown" } else { &response.mime }},
        "redirectURL": target.map(|target| mask.url(target.as_str())).unwrap_or_default(),
        "headersSize": -1,
        "bodySize": -1,
        "_transferSize": hop.transferred,
    });
    let (timings, time) = timings(hop);
    let started = DateTime::from_timestamp_millis(hop.started_at as i64).unwrap_or_default();
    let archived = json!({
        "startedDateTime": started.to_rfc3339_opts(SecondsFormat::Millis, true),
        "time": time,
        "request": with(request, "postData", hop.has_body.then(|| posted(entry, mask))),
        "response": with(answer, "_error", hop.error.as_deref().map(Value::from)),
        "cache": {},
        "timings": timings,
        "_resourceType": exchange.kind.to_lowercase(),
    });
    let address = response.address.trim_matches(['[', ']']);
    with(archived, "serverIPAddress", (!address.is_empty()).then(|| address.into()))
}

fn archive(entries: Vec<Value>) -> Value {
    let creator = json!({"name": "browser-mcp", "version": env!("CARGO_PKG_VERSION")});
    json!({"log": {"version": "1.2", "creator": creator, "entries": entries}})
}

async fn har(call: &Call, args: HarArgs) -> Result<Output> {
    let tab = debugged_tab(call).await?;
    let (mask, filter) = (Mask::of(&tab).await, Filter::new(args.filter.as_deref()));
    let (mut entries, dropped) = {
        let traffic = tab.state.slots.get::<Traffic>();
        let traffic = traffic.borrow();
        if traffic.of_this_page(call).is_empty() {
            call.note(NOTHING_YET);
        }
        let answered = traffic.entries(call).into_iter().filter(|entry| entry.hop.is_answered());
        let entries =
            answered.filter_map(|entry| Some(archived(&entry, &admitted_url(&entry, &filter, &mask)?, &mask)));
        (entries.collect::<Vec<_>>(), traffic.dropped)
    };
    let fits = |entries: &[Value]| {
        let mut costs = entries.iter().map(|entry| budget::tokens(&entry.to_string()));
        costs.try_fold(budget::PAGE_TOKENS, usize::checked_sub).is_some()
    };
    if fits(&entries) || !store::is_available(call) {
        entries = newest(call, entries, usize::MAX, dropped);
        if !fits(&entries) {
            refuse!(
                "The newest entry is too large for a result, and there is no file store. Narrow the HAR with `filter`."
            );
        }
        return Ok(Output::json(json!({"count": entries.len(), "har": archive(entries)})));
    }
    note_dropped(call, dropped);
    let count = entries.len();
    let text = crate::vault::scrub(&call.engine, &archive(entries).to_string());
    let file = store::keep(call, "network.har", "application/json", text.as_bytes()).await?;
    let message = "Too large for a result, so it is in the file store. Use `filter` to get a few entries inline.";
    Ok(Output::json(
        json!({"count": count, "file_id": file.id, "filename": file.name, "size": file.size, "message": message}),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_phases_add_up_and_ssl_is_counted_once() {
        let mut response = Response::default();
        response.timing = json!({
            "requestTime": 10.002, "dnsStart": 1, "dnsEnd": 3, "connectStart": 3, "connectEnd": 13, "sslStart": 6, "sslEnd": 13,
            "sendStart": 13, "sendEnd": 14, "receiveHeadersEnd": 40,
        });
        let (phases, time) = timings(&Hop { began: 10.0, latest: 10.05, response: Some(response), ..Hop::default() });
        let expected =
            json!({"blocked": 3.0, "dns": 2.0, "connect": 10.0, "ssl": 7.0, "send": 1.0, "wait": 26.0, "receive": 8.0});
        assert_eq!((phases, time), (expected, 50.0));
    }
}
