//! A device's MCP URLs: Streamable HTTP, the older HTTP+SSE, and an original device's ticket downloads.

use crate::driver::Driver;
use crate::runtime::respond;
use browser_mcp_protocol::http::{self, Route};
use browser_mcp_protocol::relay::{ClientEvent, ExchangeId};
use futures::channel::mpsc::UnboundedReceiver;
use futures::{StreamExt, stream};
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use worker::{Error, FixedLengthStream, Headers, Request, Response, Result, Url, web_sys, worker_sys};

/// The device id, not yet checked, and the route of a URL under `/mcp`, `/sse` or `/messages`.
pub fn locate(url: &Url) -> (String, Route) {
    let query = |name| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
    let path = url.path().trim_matches('/');
    match path.split_once('/').unwrap_or((path, "")) {
        ("sse", id) => {
            let id = if id.is_empty() { query("deviceId").unwrap_or_default() } else { id.into() };
            let route = Route::listen(&format!("/messages/{id}"), url.query());
            (id, route)
        }
        ("messages", id) => (id.into(), Route::Message { stream: query("session").unwrap_or_default() }),
        (_, rest) => match rest.split_once("/download/") {
            Some((id, ticket)) => (id.into(), Route::Download { ticket: ticket.into() }),
            None => (rest.into(), Route::Streamable),
        },
    }
}

/// The HTTP end of an exchange. It tells the core when the client leaves.
pub struct Client {
    driver: Rc<Driver>,
    exchange: ExchangeId,
    events: UnboundedReceiver<ClientEvent>,
    signal: web_sys::AbortSignal,
    _on_abort: Closure<dyn FnMut()>,
}

impl Client {
    pub fn new(
        driver: Rc<Driver>,
        exchange: ExchangeId,
        events: UnboundedReceiver<ClientEvent>,
        request: &Request,
    ) -> Self {
        let signal = request.inner().signal();
        let listener = driver.clone();
        let on_abort = Closure::<dyn FnMut()>::new(move || listener.hang_up(exchange));
        signal.set_onabort(Some(on_abort.as_ref().unchecked_ref()));
        if signal.aborted() {
            driver.hang_up(exchange);
        }
        Self { driver, exchange, events, signal, _on_abort: on_abort }
    }

    pub async fn reply(mut self) -> Result<Response> {
        match self.events.next().await {
            Some(ClientEvent::Response(response)) => respond(response),
            Some(ClientEvent::File { length, headers }) => {
                let chunks = FixedLengthStream::wrap(stream::unfold(self, Self::next_chunk), length);
                let headers = headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
                Ok(Response::builder()
                    .with_headers(headers)
                    .stream(worker_sys::FixedLengthStream::from(chunks).readable()))
            }
            _ => {
                let events = stream::unfold(self, async |mut client| {
                    Some((Ok::<_, Error>(client.events.next().await?.to_sse()?), client))
                });
                Response::builder().with_headers(Headers::from_iter(http::STREAM_HEADERS)).from_stream(events)
            }
        }
    }

    async fn next_chunk(mut self) -> Option<(Result<Vec<u8>>, Self)> {
        self.driver.run(|relay, now| relay.pull(self.exchange, now));
        match self.events.next().await? {
            ClientEvent::Chunk(bytes) => Some((Ok(bytes), self)),
            ClientEvent::End => None,
            _ => Some((Err("the device did not send the whole file".into()), self)),
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.signal.set_onabort(None);
        self.driver.hang_up(self.exchange);
    }
}
