//! The client's side: Streamable HTTP requests.

use super::calls::{Call, Delivery};
use super::catalogue::DEFAULT_TOOLSET;
use super::exchange::Exchange;
use super::link::Link;
use super::message::{self, Body, Message};
use super::{ClientEvent, ExchangeId, Relay};
use crate::http::{Head, Response};
use crate::mcp::{self, ASSUMED_REVISION, INVALID_PARAMS, INVALID_REQUEST, RELAY_ERROR, REVISIONS};
use crate::tunnel::{Caller, RelayFrame};
use serde_json::{Value, json};

const MAX_NAME_CHARS: usize = 128;
const UNKNOWN_SESSION: &str = "Unknown or ended session. Send initialize to start a new one.";

impl Relay {
    /// Starts serving a POST. The driver has already refused a body over [`super::Limits::max_body_bytes`].
    pub fn post(&mut self, head: &Head, body: &[u8], now: u64) -> ExchangeId {
        let exchange = ExchangeId(self.next_serial());
        match message::parse(body).and_then(|body| Ok((self.admit(head, &body, now)?, body))) {
            Ok((caller, body)) => self.serve(exchange, head, &caller, body, now),
            Err(refusal) => self.emit(exchange, ClientEvent::Response(refusal)),
        }
        exchange
    }

    /// Ends the session that a DELETE names.
    pub fn delete(&mut self, head: &Head, now: u64) -> Response {
        let Some(id) = &head.session else {
            return Response::rpc_error(400, &Value::Null, INVALID_REQUEST, "DELETE needs an Mcp-Session-Id header.");
        };
        if self.use_session(id, &head.grant, now).is_none() {
            return Response::rpc_error(404, &Value::Null, RELAY_ERROR, UNKNOWN_SESSION);
        }
        self.end_session(id, now);
        Response::empty(204)
    }

    /// Works out who is calling, or why they may not.
    fn admit(&mut self, head: &Head, body: &Body, now: u64) -> Result<Caller, Response> {
        let request = match body.messages.first() {
            Some(Message::Request { id, method, body: request }) if !body.is_batch => Some((id, method, request)),
            _ => None,
        };
        let refuse = |status, code, text: &str| {
            Response::rpc_error(status, request.map_or(&Value::Null, |(id, ..)| id), code, text)
        };
        if let Some(revision) = head.revision.as_deref().filter(|revision| !REVISIONS.contains(revision)) {
            let text = format!("Unsupported MCP-Protocol-Version {revision:?}. Supported: {}.", REVISIONS.join(", "));
            return Err(refuse(400, INVALID_REQUEST, &text));
        }
        let mut caller = match (request, &head.session) {
            (Some((_, method, request)), _) if method == "initialize" => self.new_caller(request),
            (_, Some(id)) => {
                self.use_session(id, &head.grant, now).ok_or_else(|| refuse(404, RELAY_ERROR, UNKNOWN_SESSION))?
            }
            (_, None) => Caller { revision: head.revision.clone(), ..Caller::default() },
        };
        let revision = caller.revision.get_or_insert_with(|| ASSUMED_REVISION.into());
        if body.is_batch && revision.as_str() > ASSUMED_REVISION {
            return Err(refuse(400, INVALID_REQUEST, &format!("MCP {revision} has no batches.")));
        }
        caller.grant = head.grant.clone();
        caller.toolset = head.toolset.clone().or(caller.toolset).or_else(|| head.grant.toolset.clone());
        if let Some(only) = head.grant.toolset.as_ref().filter(|only| caller.toolset.as_ref() != Some(only)) {
            return Err(refuse(403, INVALID_PARAMS, &format!("This credential may use only the toolset {only:?}.")));
        }
        caller.toolset.take_if(|name| name == DEFAULT_TOOLSET);
        self.catalogue.check(caller.toolset.as_deref()).map_err(|text| refuse(400, INVALID_PARAMS, &text))?;
        Ok(caller)
    }

    fn new_caller(&mut self, initialize: &Value) -> Caller {
        let text = |pointer| initialize.pointer(pointer).and_then(Value::as_str);
        // Only the modes are kept, so a session's record stays small whatever the client sent.
        let modes = |declared: &Value| {
            ["form", "url"]
                .into_iter()
                .filter(|mode| declared.get(mode).is_some())
                .map(|mode| (mode, json!({})))
                .collect()
        };
        Caller {
            session: Some(self.random_id()),
            client_name: text("/params/clientInfo/name").map(|name| name.chars().take(MAX_NAME_CHARS).collect()),
            revision: Some(mcp::negotiate_revision(text("/params/protocolVersion")).into()),
            elicitation: initialize.pointer("/params/capabilities/elicitation").filter(|it| it.is_object()).map(modes),
            ..Caller::default()
        }
    }

    fn serve(&mut self, exchange: ExchangeId, head: &Head, caller: &Caller, body: Body, now: u64) {
        let Body { messages, is_batch } = body;
        let is_request = |message: &&Message| matches!(message, Message::Request { .. } | Message::Invalid { .. });
        let requests = messages.iter().filter(is_request).count();
        let is_plain = head.session.is_none() && head.revision.is_none() && !is_batch;
        // A new session's id is a header, which must wait for the result.
        let opens_session = caller.session.is_some() && caller.session != head.session;
        let state = Exchange {
            // The extra one holds the exchange open until every message has been read.
            owed: requests + 1,
            is_batch,
            accepts_stream: head.accepts_stream && !opens_session,
            wants_statuses: self.config.failure_statuses && is_plain,
            has_requests: requests > 0,
            ..Exchange::default()
        };
        self.exchanges.insert(exchange, state);

        for message in messages {
            let refusal = match message {
                Message::Invalid { id, reason } => Some(mcp::error(&id, INVALID_REQUEST, reason)),
                Message::Request { id, method, .. } if is_batch && method == "initialize" => {
                    Some(mcp::error(&id, INVALID_REQUEST, "initialize cannot be part of a batch."))
                }
                Message::Request { id, body, .. } if body.get("params").is_some_and(is_not_params) => {
                    Some(mcp::error(&id, INVALID_PARAMS, "params must be an object."))
                }
                Message::Request { id, method, body } => {
                    let call = Call {
                        serial: self.next_serial(),
                        exchange,
                        client_id: id,
                        method,
                        caller: caller.clone(),
                        deadline: now + self.config.limits.timeout_ms,
                        wants_progress: body.pointer("/params/_meta/progressToken").is_some(),
                        delivery: Delivery::Held { request: body, token: head.device_token.clone() },
                        questions: Vec::new(),
                    };
                    self.start_call(call, now);
                    None
                }
                Message::Notification { method, body } => {
                    self.client_notified(head, caller, &method, body);
                    None
                }
                Message::Response { id, body } => {
                    self.client_answered(caller, &id, body);
                    None
                }
            };
            if refusal.is_some() {
                self.settle(exchange, refusal);
            }
        }
        if self.calls.values().any(|call| call.exchange == exchange && call.wants_progress) {
            self.open_stream(exchange);
        }
        self.settle(exchange, None);
    }

    fn client_notified(&mut self, head: &Head, caller: &Caller, method: &str, body: Value) {
        if method == "notifications/cancelled" {
            let key = caller.key();
            let target = body.pointer("/params/requestId");
            let is_target = |call: &Call| {
                Some(&call.client_id) == target && call.caller.key() == key && call.method != "initialize"
            };
            // Two clients without sessions can share an id, and one must not cancel the other's call.
            if self.calls.values().filter(|call| is_target(call)).count() == 1 {
                for call in self.take_calls(is_target) {
                    self.withdraw(&call, "the client cancelled it");
                    self.settle(call.exchange, None);
                }
            }
        } else if let Link::Up { negotiated, .. } = self.link
            && (negotiated || !caller.grant.is_limited())
        {
            let serial = self.next_serial();
            let frame = self.envelope(serial, body, caller, head.device_token.clone(), negotiated);
            self.send(&frame);
        }
    }

    fn client_answered(&mut self, caller: &Caller, id: &Value, response: Value) {
        let key = caller.key();
        let asked = self.calls.values_mut().filter(|call| call.caller.key() == key).find_map(|call| {
            let position = call.questions.iter().position(|question| id.as_str() == Some(&question.request_id))?;
            Some((call.serial, call.questions.swap_remove(position).name))
        });
        if let Some((serial, question)) = asked {
            self.tell_device(RelayFrame::Elicited { id: self.call_id(serial), question, response });
        }
    }
}

fn is_not_params(params: &Value) -> bool {
    !params.is_object() && !params.is_null()
}
