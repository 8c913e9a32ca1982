//! Turning the answers to one POST into a JSON reply or an event stream.

use super::{ClientEvent, ExchangeId, Output, Relay};
use crate::http::{Response, SESSION_HEADER};
use crate::stateless;
use serde_json::Value;

/// For a client whose leaving matters. The Workers runtime notices that only when a write fails.
pub const PING_EVERY_MS: u64 = 1000;

#[derive(Default)]
pub struct Exchange {
    /// Answers still to come.
    pub owed: usize,
    pub is_batch: bool,
    pub accepts_stream: bool,
    /// Failures are HTTP statuses, not JSON-RPC messages.
    pub wants_statuses: bool,
    pub is_stateless: bool,
    pub ping_at: Option<u64>,
    /// The HTTP+SSE stream that takes the answers. The POST itself has had its 202.
    pub carrier: Option<ExchangeId>,
    pub new_session: Option<String>,
    pub has_requests: bool,
    pub streaming: bool,
    pub answers: Vec<Value>,
}

impl Relay {
    pub(super) fn emit(&mut self, id: ExchangeId, event: ClientEvent) {
        self.outputs.push_back(Output::Client(id, event));
    }

    /// Writes to a reply that is already a stream.
    pub(super) fn emit_message(&mut self, id: ExchangeId, message: Value) {
        let carrier = self.exchanges.get(&id).and_then(|exchange| exchange.carrier);
        self.emit(carrier.unwrap_or(id), ClientEvent::Message(message));
    }

    /// Makes the reply an event stream, and says whether the client allows that.
    pub(super) fn open_stream(&mut self, id: ExchangeId) -> bool {
        let Some(exchange) = self.exchanges.get_mut(&id).filter(|exchange| exchange.accepts_stream) else {
            return false;
        };
        if !std::mem::replace(&mut exchange.streaming, true) {
            let answers = std::mem::take(&mut exchange.answers);
            self.emit(id, ClientEvent::Open);
            for answer in answers {
                self.emit(id, ClientEvent::Message(answer));
            }
        }
        true
    }

    /// Turns each slow stateless call's reply into a stream, so that there is something to write to.
    pub(super) fn ping_exchanges(&mut self, now: u64) {
        let mut due = Vec::new();
        for (id, exchange) in self.exchanges.iter_mut().filter(|(_, it)| it.ping_at.is_some_and(|at| at <= now)) {
            exchange.ping_at = Some(now + PING_EVERY_MS);
            due.push(*id);
        }
        for id in due {
            self.open_stream(id);
            self.emit(id, ClientEvent::Ping);
        }
    }

    /// Settles one owed answer. A cancelled request has none.
    pub(super) fn settle(&mut self, id: ExchangeId, answer: Option<Value>) {
        if let Some(round) = self.rounds.get_mut(&id).filter(|_| !self.exchanges.contains_key(&id)) {
            return round.keep(answer);
        }
        let Some(exchange) = self.exchanges.get_mut(&id) else { return };
        exchange.owed = exchange.owed.saturating_sub(1);
        let is_done = exchange.owed == 0;
        match answer {
            Some(answer) if exchange.streaming => self.emit_message(id, answer),
            answer => exchange.answers.extend(answer),
        }
        if is_done {
            self.finish(id);
        }
    }

    fn finish(&mut self, id: ExchangeId) {
        if self.exchanges.get(&id).is_some_and(|exchange| exchange.has_requests && exchange.answers.is_empty()) {
            // An empty stream is the one well-formed reply to a request that must get no response.
            self.open_stream(id);
        }
        let Some(mut exchange) = self.exchanges.remove(&id).filter(|exchange| exchange.carrier.is_none()) else {
            return;
        };
        if exchange.streaming {
            return self.emit(id, ClientEvent::End);
        }
        let mut response = if exchange.is_batch && !exchange.answers.is_empty() {
            Response::json(200, &Value::Array(exchange.answers))
        } else {
            let status = |answer: &Value| if exchange.is_stateless { stateless::status_of(answer) } else { 200 };
            exchange.answers.pop().map_or(Response::empty(202), |answer| Response::json(status(&answer), &answer))
        };
        if let Some(session) = exchange.new_session {
            response = response.with_header(SESSION_HEADER, &session);
        }
        self.emit(id, ClientEvent::Response(response));
    }
}
