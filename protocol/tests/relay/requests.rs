//! Sessions, grants, batches and limits.

use crate::rig::{Rig, cancellation, head, request};
use browser_mcp_protocol::http::Head;
use browser_mcp_protocol::relay::{ClientEvent, Limits};
use browser_mcp_protocol::tunnel::{Grant, RelayFrame};
use serde_json::{Value, json};

fn status_of(rig: &mut Rig, head: &Head, body: &Value) -> u16 {
    let exchange = rig.post(head, body);
    rig.response(exchange).status
}

fn ping() -> Value {
    request(1, "ping", json!({}))
}

#[test]
fn the_embedded_catalogue_answers_until_a_device_publishes() {
    let mut rig = Rig::new(Limits::default());
    assert!(rig.records.is_empty());
    let unknown_revision = rig.post(&head(), &request(1, "initialize", json!({"protocolVersion": "1999"})));
    assert_eq!(rig.json(unknown_revision)["result"]["protocolVersion"], "2025-11-25");
    let session = rig.open_session(Head { toolset: Some("core".into()), ..head() }, "2025-06-18");
    let list = rig.post(&session, &request(1, "tools/list", json!({})));
    assert_eq!(rig.json(list)["result"]["tools"], json!([{"name": "a"}]));

    rig.connect(true);
    rig.device_sends(r#"{"type":"catalogue","catalogue":{"toolsets":{"core":{"tools":[7]}}}}"#);
    rig.device_sends(r#"{"type":"catalogue","catalogue":"malformed"}"#);
    rig.restart(false);
    let list = rig.post(&session, &request(1, "tools/list", json!({})));
    assert_eq!(rig.json(list)["result"]["tools"], json!([7]));
}

#[test]
fn sessions_and_the_link_survive_hibernation() {
    let mut rig = Rig::new(Limits::default());
    let session = rig.open_session(head(), "2025-06-18");
    rig.connect(true);
    assert_eq!(rig.relay.next_deadline(), None);
    rig.advance(3_600_000);
    rig.restart(true);
    rig.post(&session, &ping());
    let caller = rig.take_envelope().caller.unwrap();
    assert_eq!((caller.session, caller.revision.unwrap()), (session.session, "2025-06-18".into()));
    assert_eq!(rig.relay.next_deadline(), Some(rig.now + 15_000));
}

#[test]
fn a_session_belongs_to_its_credential_and_the_idlest_is_evicted() {
    let mut rig = Rig::new(Limits { max_sessions: 2, ..Limits::default() });
    let [first, second] = [(); 2].map(|()| rig.open_session(head(), "2025-11-25"));
    let stranger = Head { grant: Grant { id: "other".into(), ..Grant::default() }, ..first.clone() };
    assert_eq!(status_of(&mut rig, &stranger, &ping()), 404);
    rig.advance(1);
    assert_eq!(status_of(&mut rig, &first, &ping()), 200);
    rig.open_session(head(), "2025-11-25");
    assert_eq!([&first, &second].map(|session| status_of(&mut rig, session, &ping())), [200, 404]);
    assert_eq!(rig.records.len(), 2);
}

#[test]
fn a_limited_grant_keeps_to_its_toolset_and_needs_a_negotiated_device() {
    let limited = Head { grant: Grant { toolset: Some("core".into()), ..Grant::owner() }, ..head() };
    let mut rig = Rig::online(Limits::default());
    assert_eq!(status_of(&mut rig, &Head { toolset: Some("full".into()), ..limited.clone() }, &ping()), 403);
    rig.post(&limited, &ping());
    assert_eq!(rig.take_envelope().caller.unwrap().toolset.unwrap(), "core");

    rig.connect(false);
    let reader = Head { grant: Grant { read_only: true, ..Grant::owner() }, ..head() };
    let refused = rig.post(&reader, &request(1, "tools/call", json!({})));
    rig.assert_failed(refused, "cannot enforce");
    assert_eq!(rig.frames, []);
}

#[test]
fn a_batch_answers_each_member_until_the_revision_that_removed_batches() {
    let mut rig = Rig::new(Limits::default());
    let batch =
        json!([ping(), 5, request(2, "initialize", json!({})), cancellation(9), request(3, "no/such", json!({}))]);
    let exchange = rig.post(&head(), &batch);
    let codes: Value = rig.json(exchange).as_array().unwrap().iter().map(|it| it["error"]["code"].clone()).collect();
    assert_eq!(codes, json!([null, -32600, -32600, -32601]));
    let newer = rig.open_session(head(), "2025-06-18");
    assert_eq!(status_of(&mut rig, &newer, &batch), 400);
    assert_eq!(status_of(&mut rig, &head(), &json!([cancellation(9)])), 202);
}

#[test]
fn the_deepest_request_allowed_still_parses_in_its_envelope() {
    let nested = |levels| (2..levels).fold(json!({}), |inner, _| json!({"a": inner}));
    let mut rig = Rig::online(Limits::default());
    assert_eq!(status_of(&mut rig, &head(), &request(1, "ping", nested(65))), 400);
    rig.post(&head(), &request(1, "ping", nested(64)));
    assert_eq!(rig.take_envelope().request["params"], nested(64));
}

#[test]
fn the_budget_refuses_at_once_and_recovers() {
    let mut rig = Rig::online(Limits { max_pending: 1, ..Limits::default() });
    let [_, refused] = [1, 2].map(|id| rig.call(id));
    rig.assert_failed(refused, "device busy");
    let first = rig.take_envelope();
    rig.device_replies(&first.id, json!({}));
    let accepted = rig.call(3);
    assert!(rig.is_waiting(accepted));
}

#[test]
fn a_cancellation_ends_only_a_call_that_is_surely_the_senders() {
    let mut rig = Rig::online(Limits::default());
    let [twin, other_twin, alone] = [0, 0, 1].map(|id| rig.call(id));
    let ids: Vec<Value> = rig.take_envelopes().iter().map(|envelope| envelope.request["id"].clone()).collect();
    assert_ne!(ids[0], ids[1], "the device must be able to tell the twins apart");
    rig.post(&head(), &cancellation(0));
    rig.post(&head(), &cancellation(1));
    assert!(rig.is_waiting(twin) && rig.is_waiting(other_twin));
    assert_eq!(rig.events[&alone], [ClientEvent::Open, ClientEvent::End]);
    assert_eq!(rig.take_envelope().request["params"]["requestId"], ids[2]);
}

#[test]
fn a_client_that_did_not_ask_gets_no_progress_or_question() {
    let mut rig = Rig::online(Limits::default());
    let exchange = rig.call(1);
    let id = rig.take_envelope().id;
    rig.device_sends(
        &json!({"type": "notify", "id": id, "notification": {"method": "notifications/progress"}}).to_string(),
    );
    rig.device_sends(&json!({"type": "elicit", "id": id, "question": "q", "params": {}}).to_string());
    assert!(rig.is_waiting(exchange));
    assert!(matches!(&rig.frames[..], [RelayFrame::Elicited { response, .. }] if response["error"].is_object()));
}

#[test]
fn json_of_too_many_parts_is_refused_and_text_does_not_count() {
    let mut rig = Rig::new(Limits::default());
    let mut status = |params| {
        let exchange = rig.post(&head(), &request(1, "ping", params));
        (rig.response(exchange).status, rig.response(exchange).body.contains("too many parts"))
    };
    // The message around the list has 14 with its brackets, and the list has one fewer commas than items.
    assert_eq!(status(json!({"list": vec![0; 199_987]})), (200, false));
    assert_eq!(status(json!({"list": vec![0; 199_988]})), (400, true));
    assert_eq!(status(json!({"a": "\\", "list": vec![json!({"a": 0}); 50_000]})), (400, true));
    assert_eq!(status(json!({"text": format!("\"{}", "[{,:}]".repeat(50_000))})), (200, false));
}
