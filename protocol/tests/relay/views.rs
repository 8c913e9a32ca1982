//! A phone's messages.

use crate::rig::Rig;
use browser_mcp_protocol::relay::{ClientEvent, ExchangeId, Limits};
use browser_mcp_protocol::tunnel::RelayFrame;
use serde_json::json;

fn send(rig: &mut Rig) -> ExchangeId {
    rig.run(|relay, now| relay.view("h", "c2VhbGVk", now))
}

fn status(rig: &Rig, exchange: ExchangeId) -> Option<u16> {
    match rig.events.get(&exchange)?.as_slice() {
        [ClientEvent::Response(response)] => Some(response.status),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_message_is_carried_once_and_leaves_no_record_or_timer() {
    let mut rig = Rig::online(Limits::default());
    let records = rig.records.clone();
    let outcomes = [
        ("accepted", 1, 200),
        ("stale", 1, 409),
        ("unreadable", 0, 403),
        ("ended", 0, 410),
        ("accepted", 5 << 20, 502),
    ];
    for (outcome, bytes, expected) in outcomes {
        let exchange = send(&mut rig);
        let Some(RelayFrame::View { id, data, .. }) = rig.frames.pop() else { panic!("nothing was sent") };
        assert_eq!(data, "c2VhbGVk");
        let reply = json!({"type": "view-reply", "id": id, "outcome": outcome, "data": "A".repeat(bytes)}).to_string();
        rig.device_sends(&reply);
        rig.device_sends(&reply);
        assert_eq!(status(&rig, exchange), Some(expected));
    }
    assert_eq!((rig.relay.next_deadline(), &rig.records), (None, &records));
}

#[test]
fn messages_are_limited_in_number_and_time() {
    let mut rig = Rig::online(Limits::default());
    let sent: Vec<_> = (0..17).map(|_| send(&mut rig)).collect();
    assert_eq!((rig.frames.len(), status(&rig, sent[15]), status(&rig, sent[16])), (16, None, Some(503)));
    rig.advance(30_000);
    assert_eq!((status(&rig, sent[15]), rig.relay.next_deadline()), (Some(504), None));
}

#[test]
fn nothing_is_held_for_an_absent_device_or_sent_to_an_original_one() {
    let mut rig = Rig::online(Limits::default());
    let under_way = send(&mut rig);
    rig.cut();
    let while_away = send(&mut rig);
    rig.connect(true);
    assert_eq!(rig.frames, []);
    rig.connect(false);
    let to_original = send(&mut rig);
    assert_eq!(rig.frames, []);
    assert_eq!([under_way, while_away, to_original].map(|exchange| status(&rig, exchange)), [Some(503); 3]);
}
