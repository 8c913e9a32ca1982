//! A handoff's clock, its queue and its storage.

use crate::browser::{Browser, HUNG_TAB};
use crate::find_in;
use serde_json::{Value, json};

const LOCKED: &str = "handed over to the person";

fn hand_over(browser: &mut Browser, tab: i64) -> String {
    browser.call("handoff", json!({"tab_id": tab, "reason": "Sign in", "minutes": 2}))
}

fn as_owner(browser: &mut Browser, message: Value) -> Result<Value, String> {
    let engine = browser.engine.clone();
    let (task, answer) = futures::FutureExt::remote_handle(async move { engine.owner("handoff", message).await });
    browser_mcp_engine::host::Host::spawn(&*browser.host, Box::pin(task));
    browser.finish(answer)
}

#[test]
fn the_lock_outlives_the_worker_and_ends_at_its_expiry() {
    let mut browser = Browser::start();
    assert!(hand_over(&mut browser, 1).contains("waiting"));
    let id = as_owner(&mut browser, json!({"type": "list"})).unwrap()[0]["id"].clone();
    assert!(browser.call("handoff", json!({"action": "wait"})).contains("waiting"));
    assert_eq!(browser.host.now.get(), 50_000);
    browser.engine.on_event("webNavigation.onCreatedNavigationTarget", vec![json!({"sourceTabId": 1, "tabId": 7})]);
    browser.wait(1);
    browser.restart_worker();
    browser.wait(69_000);
    for tab in [1, 7] {
        assert!(browser.call("find", find_in(tab)).contains(LOCKED));
    }
    assert!(browser.call("handoff", json!({"action": "wait"})).contains("expired"));
    assert_eq!(browser.host.now.get(), 120_000);
    assert!(browser.call("find", find_in(7)).contains("found 1 match"));
    assert!(as_owner(&mut browser, json!({"type": "done", "id": id})).unwrap_err().contains("ended already"));
}

#[test]
fn a_queue_is_emptied_without_running_even_when_the_page_hangs() {
    let mut browser = Browser::start();
    let queued: Vec<_> = (1..=3).map(|id| browser.begin(id, "find", find_in(HUNG_TAB))).collect();
    browser.wait(100);
    assert!(hand_over(&mut browser, HUNG_TAB).contains("waiting"));
    let id = as_owner(&mut browser, json!({"type": "list"})).unwrap()[0]["id"].clone();
    as_owner(&mut browser, json!({"type": "done", "id": id})).unwrap();
    let asked = browser.count("tabs.sendMessage");
    for reply in browser.finish(futures::future::join_all(queued)) {
        assert!(reply.contains("will not be run later"), "{reply}");
    }
    browser.wait(60_000);
    assert_eq!(browser.count("tabs.sendMessage"), asked);
}

#[test]
fn a_fifth_handoff_is_refused() {
    let mut browser = Browser::start();
    for tab in 10..14 {
        assert!(hand_over(&mut browser, tab).contains("waiting"));
    }
    assert!(hand_over(&mut browser, 14).contains("the limit"));
    assert!(browser.call("find", find_in(14)).contains("found 1 match"));
}

#[test]
fn records_of_a_later_version_are_left_alone_and_open_nothing() {
    let later = json!({"version": 2});
    let mut browser = Browser::start();
    for key in ["phone", "handoffPeriods"] {
        browser.host.local.borrow_mut().insert(key.into(), later.clone());
    }
    assert!(as_owner(&mut browser, json!({"type": "forget"})).unwrap_err().contains("another version"));
    assert!(hand_over(&mut browser, 1).contains("The person was not asked"));
    assert!(browser.call("find", find_in(1)).contains("found 1 match"));
    assert_eq!(browser.host.local.borrow()["handoffPeriods"], later);

    browser.host.session.borrow_mut().insert("handoffs".into(), later.clone());
    browser.restart_worker();
    assert!(browser.call("find", find_in(1)).contains("none can be used"));
    assert_eq!(browser.host.session.borrow()["handoffs"], later);
}
