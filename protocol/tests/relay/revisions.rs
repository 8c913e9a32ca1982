//! HTTP+SSE streams, and stateless calls with their rounds of questions.

use crate::rig::{Rig, head, request, stateless_call};
use browser_mcp_protocol::http::{Head, Route};
use browser_mcp_protocol::relay::{ClientEvent, ExchangeId, Limits};
use browser_mcp_protocol::tunnel::{Grant, RelayFrame};
use serde_json::{Value, json};

fn listen(rig: &mut Rig) -> ExchangeId {
    rig.post(&Head { route: Route::listen("/m", Some("token=t&session=old")), ..head() }, &Value::Null)
}

fn message_head(rig: &Rig, stream: ExchangeId) -> Head {
    let ClientEvent::Endpoint(url) = &rig.events[&stream][1] else { panic!("no endpoint") };
    Head { route: Route::Message { stream: url.strip_prefix("/m?token=t&session=").unwrap().into() }, ..head() }
}

fn call(rig: &mut Rig, arguments: Value, more: Value) -> ExchangeId {
    let (head, body) = stateless_call(1, arguments, more);
    rig.post(&head, &body)
}

/// A call that has been sent away with a question: its id on the device, and what its repeat must carry.
fn asked(rig: &mut Rig) -> (String, Value) {
    let exchange = call(rig, json!({"a": 1, "b": 2}), json!({}));
    let id = rig.take_envelope().id;
    rig.device_asks(&id, "q", json!({}));
    let state = &rig.json(exchange)["result"]["requestState"];
    (id, json!({"requestState": state, "inputResponses": {"q": {"action": "accept"}}}))
}

#[test]
fn streams_are_limited_belong_to_their_credential_and_end_when_idle() {
    let mut rig = Rig::online(Limits { max_streams: 2, stream_idle_ms: Some(10_000), ..Limits::default() });
    let [idle, busy, refused] = [(); 3].map(|()| listen(&mut rig));
    assert_eq!(rig.response(refused).status, 503);
    let (own, slow) = (message_head(&rig, busy), request(1, "tools/call", json!({})));
    let foreign = rig.post(&Head { grant: Grant::default(), ..own.clone() }, &slow);
    assert_eq!(rig.response(foreign).status, 400);
    rig.post(&own, &slow);
    let id = rig.take_envelope().id;

    rig.advance(12_000);
    assert_eq!(rig.events[&idle].last(), Some(&ClientEvent::End));
    rig.device_replies(&id, json!("late"));
    assert_eq!(rig.answer(busy).unwrap()["result"], "late");
    rig.advance(12_000);
    assert_eq!(rig.relay.next_deadline(), None);
}

#[test]
fn a_request_state_works_once_and_only_for_its_own_call() {
    let mut rig = Rig::online(Limits::default());
    let (id, more) = asked(&mut rig);
    let (own, body) = stateless_call(1, json!({"a": 1, "b": 2}), more.clone());
    let other_credential = rig.post(&Head { grant: Grant::default(), ..own }, &body);
    let other_arguments = call(&mut rig, json!({"a": 1, "b": 3}), more.clone());
    let [repeat, again] = [(); 2].map(|()| call(&mut rig, json!({"b": 2, "a": 1}), more.clone()));
    for refused in [other_credential, other_arguments, again] {
        assert_eq!(rig.json(refused)["error"]["code"], -32602);
    }
    // The device asks again when the answer is lost, and the client is not troubled twice.
    rig.device_asks(&id, "q", json!({}));
    assert!(matches!(&rig.frames[..], [first @ RelayFrame::Elicited { .. }, second] if first == second));
    rig.device_replies(&id, json!({}));
    assert_eq!(rig.json(repeat)["result"], json!({"resultType": "complete"}));
}

#[test]
fn a_call_that_ends_while_its_client_is_away_keeps_its_reply_for_a_while() {
    let mut rig = Rig::online(Limits::default());
    for (away_ms, pointer) in [(1000, "/result/kept"), (400_000, "/error")] {
        let (id, more) = asked(&mut rig);
        rig.device_replies(&id, json!({"kept": true}));
        rig.advance(away_ms);
        let repeat = call(&mut rig, json!({"a": 1, "b": 2}), more);
        assert!(rig.json(repeat).pointer(pointer).is_some());
        assert_eq!(rig.take_envelopes(), []);
    }
}

#[test]
fn a_stateless_client_gets_no_logs_subscriptions_or_undeclared_questions() {
    let mut rig = Rig::online(Limits::default());
    let exchange = call(&mut rig, json!({}), json!({}));
    let id = rig.take_envelope().id;
    rig.device_sends(
        &json!({"type": "notify", "id": id, "notification": {"method": "notifications/message"}}).to_string(),
    );
    rig.device_asks(&id, "q", json!({"mode": "url"}));
    assert!(rig.is_waiting(exchange));
    assert!(matches!(&rig.frames[..], [RelayFrame::Elicited { response, .. }] if response["error"].is_object()));

    let (head, mut body) = stateless_call(2, json!({}), json!({}));
    body["method"] = "subscriptions/listen".into();
    let listen = rig.post(&Head { method: Some("subscriptions/listen".into()), ..head }, &body);
    assert_eq!(rig.response(listen).status, 404);
}

#[test]
fn hanging_up_cancels_only_a_stateless_call() {
    let mut rig = Rig::online(Limits::default());
    let exchanges = [rig.call(1), call(&mut rig, json!({}), json!({}))];
    let sent = rig.take_envelopes();
    for exchange in exchanges {
        rig.run(|relay, now| relay.hang_up(exchange, now));
    }
    assert_eq!(rig.take_envelope().request["params"]["requestId"], sent[1].request["id"]);
}

#[test]
fn revoking_a_credential_ends_its_calls_and_streams_and_no_others() {
    let mut rig = Rig::online(Limits::default());
    let agent = Head { grant: Grant { id: "agent".into(), ..Grant::default() }, ..head() };
    let stream = rig.post(&Head { route: Route::listen("/m", None), ..agent.clone() }, &Value::Null);
    let (revoked, owners) = (rig.post(&agent, &request(1, "tools/call", json!({}))), rig.call(1));
    rig.frames.clear();
    rig.run(|relay, now| relay.retain_grants(|id| id != "agent", now));
    rig.assert_failed(revoked, "revoked");
    assert_eq!(rig.take_envelope().request["method"], "notifications/cancelled");
    assert_eq!(rig.events[&stream].last(), Some(&ClientEvent::End));
    assert!(rig.is_waiting(owners));
}
