//! The client's side: HTTP requests.

use super::calls::{Call, Delivery};
use super::catalogue::DEFAULT_TOOLSET;
use super::exchange::{Exchange, PING_EVERY_MS};
use super::link::Link;
use super::message::{self, Body, Message};
use super::questions::Fingerprint;
use super::{ClientEvent, ExchangeId, Relay};
use crate::http::{Head, Response, Route};
use crate::mcp::{self, ASSUMED_REVISION, INVALID_PARAMS, INVALID_REQUEST, RELAY_ERROR, REVISIONS};
use crate::stateless;
use crate::tunnel::Caller;
use serde_json::{Value, json};

const MAX_NAME_CHARS: usize = 128;
const UNKNOWN_SESSION: &str = "Unknown or ended session. Send initialize to start a new one.";

impl Relay {
    /// Starts serving any request but a DELETE. The driver has already refused a wrong method, and a body over
    /// [`super::Limits::max_body_bytes`].
    pub fn request(&mut self, head: &Head, body: &[u8], now: u64) -> ExchangeId {
        let exchange = ExchangeId(self.next_serial());
        let outcome = match &head.route {
            Route::Listen { endpoint } => self.listen(exchange, head, endpoint.expose(), now),
            Route::Download { ticket } => self.download(exchange, head, ticket, now),
            Route::Streamable | Route::Message { .. } => message::parse(body).and_then(|body| {
                let caller = self.admit(head, &body, now)?;
                self.serve(exchange, head, &caller, body, now);
                Ok(())
            }),
        };
        if let Err(refusal) = outcome {
            self.emit(exchange, ClientEvent::Response(refusal));
        }
        exchange
    }

    /// The client has dropped its connection. Before 2026-07-28 that does not cancel a call.
    pub fn hang_up(&mut self, exchange: ExchangeId, now: u64) {
        if self.exchanges.get(&exchange).is_some_and(|state| state.is_stateless) {
            self.cancel(|call| call.exchange == exchange);
        }
        self.close_streams(|stream| stream.exchange == exchange, now);
        self.abort_downloads(|id, _| id == exchange, 400, "the client left");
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
        let names_revision = |(.., request): &(_, _, &Value)| stateless::revision_of(request).is_some();
        let caller = if let Route::Message { stream } = &head.route {
            let unknown = || Response::error(400, "unknown session; open the SSE stream again");
            let stream = self.use_stream(stream, &head.grant, now).ok_or_else(unknown)?;
            if let Some((.., request)) = request.filter(|(_, method, _)| *method == "initialize") {
                let Caller { session, toolset, grant, .. } = stream.caller.clone();
                stream.caller = Caller { session, toolset, grant, ..initializing_caller(request) };
            }
            stream.caller.clone()
        } else if head.revision.as_deref() == Some(stateless::REVISION) || request.as_ref().is_some_and(names_revision)
        {
            let mut caller = Caller::default();
            if let Some((id, method, request)) = request {
                stateless::check(head, id, method, request)?;
                caller =
                    describe(stateless::meta(request, "clientInfo"), stateless::meta(request, "clientCapabilities"));
            }
            Caller { revision: Some(stateless::REVISION.into()), ..caller }
        } else if let Some(revision) = head.revision.as_deref().filter(|revision| !REVISIONS.contains(revision)) {
            let supported = format!("{}, {}", REVISIONS.join(", "), stateless::REVISION);
            let text = format!("Unsupported MCP-Protocol-Version {revision:?}. Supported: {supported}.");
            return Err(refuse(400, INVALID_REQUEST, &text));
        } else if let Some((.., request)) = request.filter(|(_, method, _)| *method == "initialize") {
            Caller { session: Some(self.random_id()), ..initializing_caller(request) }
        } else if let Some(id) = &head.session {
            self.use_session(id, &head.grant, now).ok_or_else(|| refuse(404, RELAY_ERROR, UNKNOWN_SESSION))?
        } else {
            Caller { revision: head.revision.clone().or(Some(ASSUMED_REVISION.into())), ..Caller::default() }
        };
        if let Some(revision) =
            caller.revision.as_deref().filter(|revision| body.is_batch && *revision > ASSUMED_REVISION)
        {
            return Err(refuse(400, INVALID_REQUEST, &format!("MCP {revision} has no batches.")));
        }
        self.apply_grant(caller, head).map_err(|(status, text)| refuse(status, INVALID_PARAMS, &text))
    }

    /// Settles the caller's credential and toolset. The error is a status and its reason.
    pub(super) fn apply_grant(&self, mut caller: Caller, head: &Head) -> Result<Caller, (u16, String)> {
        caller.grant = head.grant.clone();
        caller.toolset = head.toolset.clone().or(caller.toolset).or_else(|| head.grant.toolset.clone());
        if let Some(only) = head.grant.toolset.as_ref().filter(|only| caller.toolset.as_ref() != Some(only)) {
            return Err((403, format!("This credential may use only the toolset {only:?}.")));
        }
        caller.toolset.take_if(|name| name == DEFAULT_TOOLSET);
        self.catalogue.check(caller.toolset.as_deref()).map_err(|text| (400, text))?;
        Ok(caller)
    }

    fn serve(&mut self, exchange: ExchangeId, head: &Head, caller: &Caller, body: Body, now: u64) {
        let Body { messages, is_batch } = body;
        let is_request = |message: &&Message| matches!(message, Message::Request { .. } | Message::Invalid { .. });
        let requests = messages.iter().filter(is_request).count();
        let is_plain = head.session.is_none() && head.revision.is_none() && !is_batch;
        // A new session's id is a header, which must wait for the result.
        let opens_session = caller.session.is_some() && caller.session != head.session;
        let is_stateless = caller.revision.as_deref() == Some(stateless::REVISION);
        let calls_tool = head.method.as_deref() == Some("tools/call");
        let carrier = caller.session.as_ref().and_then(|id| self.streams.get(id)).map(|stream| stream.exchange);
        if carrier.is_some() {
            self.emit(exchange, ClientEvent::Response(Response::empty(202)));
        }
        let state = Exchange {
            // The extra one holds the exchange open until every message has been read.
            owed: requests + 1,
            is_batch,
            accepts_stream: carrier.is_some() || (head.accepts_stream && !opens_session),
            streaming: carrier.is_some(),
            carrier,
            is_stateless,
            ping_at: (is_stateless && calls_tool && head.accepts_stream).then_some(now + PING_EVERY_MS),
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
                    let is_repeat =
                        is_stateless && body.pointer("/params/requestState").is_some_and(|it| !it.is_null());
                    let call = Call {
                        serial: self.next_serial(),
                        exchange,
                        client_id: id,
                        method,
                        caller: caller.clone(),
                        deadline: now + self.config.limits.timeout_ms,
                        progress_token: body.pointer("/params/_meta/progressToken").cloned(),
                        fingerprint: is_stateless.then(|| Fingerprint::new(caller, &body)),
                        delivery: Delivery::Held { request: body, token: head.device_token.clone() },
                        questions: Vec::new(),
                    };
                    if is_repeat {
                        self.resume(call)
                    } else {
                        self.start_call(call, now)
                    }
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
        // A stateless reply's status depends on its result, so it does not become a stream before it must.
        if !is_stateless && self.calls.values().any(|call| call.exchange == exchange && call.progress_token.is_some()) {
            self.open_stream(exchange);
        }
        self.settle(exchange, None);
    }

    fn client_notified(&mut self, head: &Head, caller: &Caller, method: &str, body: Value) {
        if method == "notifications/cancelled" {
            let key = caller.key();
            let target = body.pointer("/params/requestId");
            let is_target = |call: &Call| {
                Some(&call.client_id) == target
                    && call.caller.key() == key
                    && call.method != "initialize"
                    && call.fingerprint.is_none()
            };
            // Two clients without sessions can share an id, and one must not cancel the other's call.
            if self.calls.values().filter(|call| is_target(call)).count() == 1 {
                self.cancel(is_target);
            }
        } else if let Link::Up { negotiated, .. } = self.link
            && (negotiated || !caller.grant.is_limited())
        {
            let serial = self.next_serial();
            let frame = self.envelope(serial, body, caller, head.device_token.clone(), negotiated);
            self.send(&frame);
        }
    }

    fn cancel(&mut self, wanted: impl Fn(&Call) -> bool) {
        for call in self.take_calls(wanted) {
            self.withdraw(&call, "the client cancelled it");
            self.settle(call.exchange, None);
        }
    }
}

fn initializing_caller(initialize: &Value) -> Caller {
    let requested = initialize.pointer("/params/protocolVersion").and_then(Value::as_str);
    let caller = describe(initialize.pointer("/params/clientInfo"), initialize.pointer("/params/capabilities"));
    Caller { revision: Some(mcp::negotiate_revision(requested).into()), ..caller }
}

/// Keeps little, so a session's record stays small whatever the client sent.
fn describe(client_info: Option<&Value>, capabilities: Option<&Value>) -> Caller {
    let modes = |declared: &Value| {
        ["form", "url"].into_iter().filter(|mode| declared.get(mode).is_some()).map(|mode| (mode, json!({}))).collect()
    };
    let name = client_info.and_then(|info| info.get("name")?.as_str());
    Caller {
        client_name: name.map(|name| name.chars().take(MAX_NAME_CHARS).collect()),
        elicitation: capabilities.and_then(|all| all.get("elicitation")).filter(|it| it.is_object()).map(modes),
        ..Caller::default()
    }
}

fn is_not_params(params: &Value) -> bool {
    !params.is_object() && !params.is_null()
}
