//! Deadlines, lost links and unusable replies.

use crate::rig::{Rig, cancellation, head};
use browser_mcp_protocol::relay::{Limits, Relay};
use browser_mcp_protocol::tunnel::{RelayFrame, close};
use serde_json::json;

#[test]
fn a_device_that_never_connected_is_offline_at_once() {
    let mut rig = Rig::new(Limits::default());
    let exchange = rig.call(1);
    rig.assert_failed(exchange, "was not run. Press Connect.");
}

#[test]
fn a_reply_after_its_deadline_goes_nowhere() {
    let mut rig = Rig::online(Limits { timeout_ms: 1000, ..Limits::default() });
    let exchange = rig.call(1);
    let late = rig.take_envelope();
    rig.advance(1000);
    assert_eq!(rig.take_envelope().request["method"], "notifications/cancelled");
    let next = rig.call(1);
    rig.device_replies(&late.id, json!({}));
    rig.assert_failed(exchange, "outcome is unknown");
    assert!(rig.is_waiting(next));
}

#[test]
fn when_the_grace_ends_each_call_says_whether_it_may_have_run() {
    let mut rig = Rig::online(Limits::default());
    let sent = rig.call(1);
    rig.cut();
    let held = rig.call(2);
    rig.advance(4999);
    assert!(rig.is_waiting(sent) && rig.is_waiting(held));
    rig.advance(1);
    rig.assert_failed(sent, "outcome is unknown");
    rig.assert_failed(held, "was not run");
    rig.connect(true);
    assert_eq!(rig.take_envelope().request["method"], "notifications/cancelled");
}

#[test]
fn a_held_call_that_is_cancelled_never_runs() {
    let mut rig = Rig::online(Limits::default());
    rig.cut();
    rig.call(1);
    rig.post(&head(), &cancellation(1));
    rig.connect(true);
    assert_eq!(rig.frames, []);
}

#[test]
fn a_silent_socket_is_asked_and_then_given_up() {
    let mut rig = Rig::online(Limits::default());
    let exchange = rig.call(1);
    let id = rig.take_envelope().id;
    for _ in 0..4 {
        rig.advance(20_000);
        assert_eq!(std::mem::take(&mut rig.frames), [RelayFrame::Query { id: id.clone() }]);
        rig.device_sends(&json!({"type": "outcome", "id": id, "state": "running"}).to_string());
    }
    assert!(rig.is_waiting(exchange));
    rig.advance(50_000);
    assert_eq!(rig.close_codes, [close::SILENT]);
    rig.assert_failed(exchange, "outcome is unknown");
}

#[test]
fn an_original_device_is_never_asked_and_need_not_register() {
    let mut rig = Rig::new(Limits::default());
    rig.socket = rig.run(Relay::connect);
    let exchange = rig.call(1);
    rig.advance(5000);
    assert_eq!(rig.take_envelope().caller, None);
    rig.advance(200_000);
    assert_eq!(rig.frames, []);
    rig.cut();
    rig.assert_failed(exchange, "outcome is unknown");
}

#[test]
fn a_replaced_socket_or_an_earlier_run_settles_nothing() {
    let mut rig = Rig::online(Limits::default());
    let exchange = rig.call(1);
    let (id, old) = (rig.take_envelope().id, rig.socket.clone());
    rig.connect(true);
    rig.run(|relay, now| relay.receive(&old, &json!({"id": id, "response": {"result": {}}}).to_string(), now));
    rig.run(|relay, now| relay.disconnect(&old, None, now));
    assert!(rig.is_waiting(exchange) && rig.relay.is_online());

    rig.restart(false);
    rig.connect(true);
    let exchange = rig.call(1);
    rig.device_replies(&id, json!({}));
    assert!(rig.is_waiting(exchange));
}

#[test]
fn an_unusable_reply_fails_its_call_at_once() {
    let piece =
        |index: u32, data: &str| json!({"type": "piece", "id": "ID", "index": index, "data": data, "last": false});
    let half = "x".repeat(600);
    for (frames, words) in [
        (vec![r#"{"id":"ID","response":null}"#.to_owned()], "not valid"),
        (vec![r#"{"id":"ID","response":{"result":"\ud83d"}}"#.to_owned()], "not valid"),
        (vec![json!({"id": "ID", "response": {"result": half.repeat(2)}}).to_string()], "over the limit"),
        (vec![piece(1, "{").to_string()], "not valid"),
        (vec![piece(0, &half).to_string(), piece(1, &half).to_string()], "over the limit"),
    ] {
        let mut rig = Rig::online(Limits { max_reply_bytes: 1000, ..Limits::default() });
        let exchange = rig.call(1);
        let id = rig.take_envelope().id;
        for frame in frames {
            rig.device_sends(&frame.replace("ID", &id));
        }
        rig.assert_failed(exchange, words);
    }
}

#[test]
fn shutting_down_cancels_running_calls_before_the_socket_closes() {
    let mut rig = Rig::online(Limits::default());
    let call = rig.call(1);
    let sent = rig.take_envelope();
    rig.run(|relay, now| relay.shut_down(now));
    let cancel = rig.take_envelope().request;
    assert_eq!(cancel["method"], "notifications/cancelled");
    assert_eq!(cancel["params"]["requestId"], sent.request["id"]);
    assert_eq!(rig.close_codes, [close::GOING_AWAY]);
    rig.assert_failed(call, "outcome is unknown");
}
