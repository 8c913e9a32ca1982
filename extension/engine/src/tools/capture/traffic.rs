//! Records a tab's requests from the debugger's events. This runs during every load, so it only copies.

use super::listing::{is_open_to, number_at};
use super::sessions::Session;
use crate::Engine;
use crate::driver::cdp::Event;
use crate::state::tab::TabState;
use crate::tools::Observer;
use crate::tools::prelude::*;
use std::{collections::VecDeque, rc::Rc};

const MAX_REQUESTS: usize = 1000;
const MAX_BYTES: usize = 8 << 20;
const MAX_URL_CHARACTERS: usize = 16_384;
/// Only its origin matters.
const MAX_PAGE_CHARACTERS: usize = 400;
const MAX_POSTED_CHARACTERS: usize = 65_536;

pub type Headers = Vec<(String, String)>;

/// The protocol joins a repeated header's values with line breaks.
pub fn read_headers(headers: Option<&Value>) -> Headers {
    let fields = headers.and_then(Value::as_object).into_iter().flatten();
    fields
        .flat_map(|(name, values)| {
            values.as_str().unwrap_or_default().split('\n').map(move |value| (name.clone(), value.to_owned()))
        })
        .collect()
}

pub fn header<'a>(headers: &'a Headers, wanted: &str) -> Option<&'a str> {
    headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.as_str())
}

fn weight(headers: &Headers) -> usize {
    headers.iter().map(|(name, value)| name.len() + value.len()).sum()
}

#[derive(Default)]
pub struct Response {
    pub status: u16,
    pub status_text: String,
    pub mime: String,
    pub protocol: String,
    pub address: String,
    pub headers: Headers,
    /// The protocol's `ResourceTiming`.
    pub timing: Value,
    /// Whether it came over the network, so that the headers on the wire are reported too.
    is_from_wire: bool,
}

impl Response {
    fn read(response: &Value, is_from_wire: Option<&Value>) -> Self {
        let text = |pointer| text_at(response, pointer).to_owned();
        Self {
            status: number_at(response, "/status").unwrap_or_default() as u16,
            status_text: text("/statusText"),
            mime: text("/mimeType"),
            protocol: text("/protocol"),
            address: text("/remoteIPAddress"),
            headers: read_headers(response.get("headers")),
            timing: response.get("timing").cloned().unwrap_or_default(),
            is_from_wire: is_from_wire.and_then(Value::as_bool).unwrap_or_default(),
        }
    }
}

/// One request and its answer. A redirect leads to another.
#[derive(Default)]
pub struct Hop {
    pub url: String,
    /// The document that asked.
    pub page: String,
    pub method: String,
    pub headers: Headers,
    pub has_body: bool,
    /// Absent where the browser does not pass the body on, as with files.
    pub body: Option<String>,
    /// Milliseconds since the Unix epoch.
    pub started_at: f64,
    /// Seconds on the browser's monotonic clock, at the start and at the latest event.
    pub began: f64,
    pub latest: f64,
    pub response: Option<Response>,
    pub error: Option<String>,
    pub is_finished: bool,
    /// Bytes on the wire, and of the decoded content.
    pub transferred: u64,
    pub size: u64,
}

impl Hop {
    pub fn is_answered(&self) -> bool {
        self.response.is_some() || self.error.is_some()
    }

    pub fn duration_ms(&self) -> f64 {
        ((self.latest - self.began) * 1000.0).max(0.0)
    }
}

/// Everything under one of the protocol's request ids.
#[derive(Default)]
pub struct Exchange {
    pub id: String,
    pub session: Session,
    pub kind: String,
    pub hops: Vec<Hop>,
    /// Only the headers on the wire have the cookies. They come in order, but before or after their hop.
    sent: Vec<Headers>,
    received: Vec<Headers>,
    bytes: usize,
    is_cleared: bool,
}

/// A hop with the fullest headers that are known for it.
pub struct Entry<'a> {
    pub exchange: &'a Exchange,
    pub hop: &'a Hop,
    pub sent: &'a Headers,
    pub received: Option<&'a Headers>,
}

impl Exchange {
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut on_wire = 0;
        self.hops.iter().enumerate().map(move |(index, hop)| {
            let is_from_wire = hop.response.as_ref().is_none_or(|response| response.is_from_wire);
            // Authentication sends one hop several times.
            let nth =
                if index + 1 == self.hops.len() { on_wire.max(self.sent.len().saturating_sub(1)) } else { on_wire };
            on_wire += usize::from(is_from_wire);
            let [sent, received] = [&self.sent, &self.received].map(|all| all.get(nth).filter(|_| is_from_wire));
            let received = received.or(hop.response.as_ref().map(|response| &response.headers));
            Entry { exchange: self, hop, sent: sent.unwrap_or(&hop.headers), received }
        })
    }

    /// Takes an event, and gives the bytes that it added.
    fn apply(&mut self, Event { method, params, session }: &Event) -> usize {
        let number = |pointer| number_at(params, pointer).unwrap_or_default();
        if let Some(side) = method.strip_suffix("ExtraInfo") {
            let headers = read_headers(params.get("headers"));
            let bytes = weight(&headers);
            if side.ends_with("Sent") { &mut self.sent } else { &mut self.received }.push(headers);
            return bytes;
        }
        // A cross-site frame's document begins in its parent's session and ends in its own.
        if self.session.as_deref() != *session {
            self.session = session.map(str::to_owned);
        }
        let mut bytes = 0;
        if let Some(hop) = self.hops.last_mut() {
            hop.latest = number("/timestamp").max(hop.latest);
            let is_redirect = params.get("redirectResponse").is_some();
            if let Some(response) = params.get("response").or_else(|| params.get("redirectResponse")) {
                let is_from_wire = params.get(if is_redirect { "redirectHasExtraInfo" } else { "hasExtraInfo" });
                bytes += weight(&hop.response.insert(Response::read(response, is_from_wire)).headers);
                hop.transferred = number_at(response, "/encodedDataLength").unwrap_or_default() as u64;
                hop.is_finished = is_redirect;
            }
            match *method {
                "Network.dataReceived" => hop.size += number("/dataLength") as u64,
                "Network.loadingFinished" => {
                    (hop.is_finished, hop.transferred) = (true, number("/encodedDataLength") as u64)
                }
                "Network.loadingFailed" => (hop.is_finished, hop.error) = (true, Some(failure(params))),
                _ => {}
            }
        }
        if let Some(request) = params.get("request") {
            let hop = Hop {
                url: clip(text_at(request, "/url"), MAX_URL_CHARACTERS),
                page: clip(text_at(params, "/documentURL"), MAX_PAGE_CHARACTERS),
                method: text_at(request, "/method").to_owned(),
                headers: read_headers(request.get("headers")),
                has_body: request.get("hasPostData").is_some_and(|has| has == true),
                body: request.get("postData").and_then(Value::as_str).map(|body| clip(body, MAX_POSTED_CHARACTERS)),
                started_at: number("/wallTime") * 1000.0,
                began: number("/timestamp"),
                latest: number("/timestamp"),
                ..Hop::default()
            };
            bytes += hop.url.len() + weight(&hop.headers) + hop.body.as_ref().map_or(0, String::len);
            self.kind = text_at(params, "/type").to_owned();
            self.hops.push(hop);
        }
        bytes
    }
}

fn failure(params: &Value) -> String {
    let causes = ["/errorText", "/blockedReason", "/corsErrorStatus/corsError"].map(|pointer| text_at(params, pointer));
    causes.into_iter().filter(|cause| !cause.is_empty()).collect::<Vec<_>>().join(": ")
}

#[derive(Default)]
pub struct Traffic {
    exchanges: VecDeque<Exchange>,
    bytes: usize,
    pub dropped: usize,
    /// The request id of the top document.
    document: String,
}

impl Traffic {
    pub fn exchange(&self, id: &str) -> Option<&Exchange> {
        self.exchanges.iter().rfind(|exchange| exchange.id == id)
    }

    /// What has not been cleared, oldest first.
    pub fn entries(&self, call: &Call) -> Vec<Entry<'_>> {
        let mut entries = Self::visible(call, self.exchanges.iter().filter(|exchange| !exchange.is_cleared));
        entries.sort_by(|a, b| a.hop.began.total_cmp(&b.hop.began));
        entries
    }

    /// What has been asked for since the top document was, cleared or not.
    pub fn of_this_page(&self, call: &Call) -> Vec<Entry<'_>> {
        let first = self.exchanges.iter().rposition(|exchange| exchange.id == self.document).unwrap_or(0);
        Self::visible(call, self.exchanges.iter().skip(first))
    }

    fn visible<'a>(call: &Call, exchanges: impl Iterator<Item = &'a Exchange>) -> Vec<Entry<'a>> {
        exchanges
            .flat_map(Exchange::entries)
            .filter(|entry| is_open_to(call, &entry.hop.url, &[&entry.hop.page]))
            .collect()
    }

    /// A request that still awaits its answer stays.
    pub fn clear(&mut self) {
        self.dropped = 0;
        for exchange in &mut self.exchanges {
            exchange.is_cleared = exchange.hops.last().is_some_and(Hop::is_answered);
        }
    }

    fn record(&mut self, event: &Event, may_begin: bool) {
        let id = text_at(event.params, "/requestId");
        let known = self.exchanges.iter().rposition(|exchange| exchange.id == id);
        if known.is_none() && may_begin {
            self.exchanges.push_back(Exchange { id: id.to_owned(), ..Exchange::default() });
        }
        let index = known.or_else(|| may_begin.then(|| self.exchanges.len() - 1));
        let Some(exchange) = index.and_then(|index| self.exchanges.get_mut(index)) else { return };
        let added = exchange.apply(event);
        exchange.bytes += added;
        self.bytes += added;
        while (self.exchanges.len() > MAX_REQUESTS || self.bytes > MAX_BYTES)
            && let Some(oldest) = self.exchanges.pop_front()
        {
            self.bytes -= oldest.bytes;
            self.dropped += if oldest.is_cleared { 0 } else { oldest.hops.len() };
        }
    }
}

pub struct Recorder;

impl Observer for Recorder {
    fn cdp_event(&self, _: &Rc<Engine>, tab: &Rc<TabState>, event: &Event) {
        let may_begin = match event.method {
            "Network.requestWillBeSent" => !text_at(event.params, "/request/url").starts_with("data:"),
            "Network.requestWillBeSentExtraInfo" | "Network.responseReceivedExtraInfo" => true,
            "Network.responseReceived"
            | "Network.dataReceived"
            | "Network.loadingFinished"
            | "Network.loadingFailed" => false,
            "Page.frameNavigated" if event.session.is_none() && event.params.pointer("/frame/parentId").is_none() => {
                tab.slots.get::<Traffic>().borrow_mut().document = text_at(event.params, "/frame/loaderId").to_owned();
                return;
            }
            _ => return,
        };
        tab.slots.get::<Traffic>().borrow_mut().record(event, may_begin);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(traffic: &mut Traffic, name: &str, params: Value) {
        traffic.record(&Event { session: None, method: &format!("Network.{name}"), params: &params }, true);
    }

    #[test]
    fn wire_headers_find_their_hop_whenever_they_come() {
        let request = |url: &str| json!({"url": url, "headers": {"hop": "none"}});
        let redirect = |url, is_from_wire: bool| json!({"request": request(url), "redirectResponse": {"status": 302}, "redirectHasExtraInfo": is_from_wire});
        for position in 0..=4 {
            let mut events = vec![
                ("requestWillBeSent", json!({"request": request("a")})),
                ("requestWillBeSent", redirect("b", false)),
                ("requestWillBeSent", redirect("c", true)),
                ("responseReceived", json!({"response": {"status": 200}, "hasExtraInfo": true})),
            ];
            let wire = ["b", "c"].map(|hop| ("requestWillBeSentExtraInfo", json!({"headers": {"hop": hop}})));
            events.splice(position..position, wire);
            let mut traffic = Traffic::default();
            events.into_iter().for_each(|(name, params)| record(&mut traffic, name, params));
            let hops: Vec<_> = traffic.exchanges[0].entries().map(|entry| header(entry.sent, "Hop").unwrap()).collect();
            assert_eq!(hops, ["none", "b", "c"]);
        }
    }

    #[test]
    fn the_buffer_is_bounded_by_count_and_by_bytes() {
        for (count, body) in [(MAX_REQUESTS + 50, String::new()), (200, "x".repeat(70_000))] {
            let mut traffic = Traffic::default();
            for id in 0..count {
                record(
                    &mut traffic,
                    "requestWillBeSent",
                    json!({"requestId": id.to_string(), "request": {"postData": body}}),
                );
            }
            assert!(traffic.dropped >= 50 && traffic.bytes <= MAX_BYTES);
            assert_eq!(traffic.dropped + traffic.exchanges.len(), count);
            assert!(traffic.exchange(&(count - 1).to_string()).is_some());
        }
    }
}
