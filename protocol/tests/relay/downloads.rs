//! The limits of ticket downloads.

use crate::rig::{Rig, head};
use browser_mcp_protocol::http::{Head, Route};
use browser_mcp_protocol::relay::{ClientEvent, ExchangeId, Limits};
use browser_mcp_protocol::tunnel::{Grant, RelayFrame};
use serde_json::{Value, json};

fn original() -> Rig {
    let mut rig = Rig::new(Limits::default());
    rig.connect(false);
    rig
}

fn start(rig: &mut Rig, grant: Grant) -> ExchangeId {
    rig.post(&Head { route: Route::Download { ticket: "a".repeat(64) }, grant, ..head() }, &Value::Null)
}

#[test]
fn a_fifth_a_limited_credential_and_a_silent_device_are_refused() {
    let mut rig = original();
    let limited = start(&mut rig, Grant { read_only: true, ..Grant::owner() });
    let [first, .., fifth] = [(); 5].map(|()| start(&mut rig, Grant::owner()));
    rig.advance(Limits::default().timeout_ms);
    assert_eq!([limited, fifth, first].map(|exchange| rig.response(exchange).status), [403, 503, 504]);
    assert_eq!(rig.relay.next_deadline(), None);
}

#[test]
fn a_chunk_that_is_unasked_too_long_or_never_sent_breaks_the_download() {
    for (pulls, data) in [(false, Some("AA==")), (true, Some("AAAA")), (true, Some("?")), (true, None)] {
        let mut rig = original();
        let exchange = start(&mut rig, Grant::owner());
        let Some(RelayFrame::DownloadStart { id, .. }) = rig.frames.pop() else { panic!("not started") };
        rig.device_sends(
            &json!({"type": "download-head", "id": id, "status": 200, "headers": {"content-length": 2}}).to_string(),
        );
        if pulls {
            rig.run(|relay, now| relay.pull(exchange, now));
        }
        match data {
            Some(data) => rig.device_sends(&json!({"type": "download-chunk", "id": id, "data": data}).to_string()),
            None => rig.cut(),
        }
        assert!(matches!(rig.events[&exchange][..], [ClientEvent::File { length: 2, .. }, ClientEvent::Abort]));
    }
}

#[test]
fn revoking_and_shutting_down_end_downloads() {
    let mut rig = original();
    let [revoked, kept] =
        [Grant { id: "agent".into(), ..Grant::owner() }, Grant::owner()].map(|it| start(&mut rig, it));
    rig.frames.clear();
    rig.run(|relay, now| relay.retain_grants(|id| id != "agent", now));
    assert!(rig.response(revoked).status == 403 && rig.is_waiting(kept));
    rig.run(|relay, now| relay.shut_down(now));
    assert_eq!(rig.response(kept).status, 503);
    assert!(matches!(rig.frames[..], [RelayFrame::DownloadCancel { .. }, RelayFrame::DownloadCancel { .. }]));
    assert_eq!(rig.relay.next_deadline(), None);
}
