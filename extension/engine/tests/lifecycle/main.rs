//! What takes minutes, or a person's hand, in a real browser.
#![cfg(test)]

mod browser;
mod handoff;
mod oversight;
mod policy;
mod vault;

use browser::{Browser, HUNG_TAB};
use serde_json::{Value, json};

fn find_in(tab: i64) -> Value {
    json!({"tab_id": tab, "role": "button"})
}

#[test]
fn cancelling_the_banner_stops_agents_until_the_person_resumes() {
    let mut browser = Browser::start();
    browser.call("find", find_in(1));
    let under_way = browser.begin(1, "find", find_in(HUNG_TAB));
    browser.wait(100);
    browser.engine.on_event("debugger.onDetach", vec![json!({"tabId": 1}), json!("canceled_by_user")]);
    assert!(browser.finish(under_way).contains("press Resume"));
    browser.host.session.take();
    browser.restart_worker();
    browser.host.calls.take();
    for arguments in [find_in(1), json!({"tab_id": 1, "role": "button", "stealth": true})] {
        assert!(browser.call("find", arguments).contains("press Resume"));
    }
    assert!(browser.host.calls.borrow().iter().all(|call| call.starts_with("storage.")));
    assert_eq!(browser.engine.overview()["stopped"], true);
    let engine = browser.engine.clone();
    browser.finish(engine.resume());
    assert!(browser.call("find", find_in(1)).contains("found 1 match"));
    assert_eq!(browser.count("debugger.attach"), 1);
}

#[test]
fn an_idle_tab_is_let_go_unless_it_holds_something_and_a_loss_is_told_once() {
    let mut browser = Browser::start();
    browser.call("find", find_in(1));
    browser.wait(4 * 60_000);
    assert_eq!(browser.count("debugger.detach"), 0);
    browser.wait(2 * 60_000);
    assert_eq!(browser.count("debugger.detach"), 1);

    browser.call("throttle", json!({"tab_id": 1, "preset": "3g"}));
    browser.wait(60 * 60_000);
    assert_eq!((browser.count("debugger.attach"), browser.count("debugger.detach")), (2, 1));
    browser.engine.on_event("debugger.onDetach", vec![json!({"tabId": 1}), json!("target_closed")]);
    assert!(browser.call("find", find_in(1)).contains("which undid"));
    assert!(!browser.call("find", find_in(1)).contains("which undid"));
    assert_eq!(browser.count("debugger.attach"), 3);
}

#[test]
fn a_debugger_that_is_put_out_without_an_event_is_not_counted_on() {
    let mut browser = Browser::start();
    browser.host.is_put_out.set(true);
    assert!(browser.call("find", find_in(1)).contains("Used the scripting driver"));
    browser.host.is_put_out.set(false);
    assert!(!browser.call("find", find_in(1)).contains("scripting driver"));
    assert_eq!(browser.count("debugger.attach"), 2);
    browser.host.is_put_out.set(true);
    assert!(browser.call("find", find_in(1)).contains("Used the scripting driver"));
}

#[test]
fn ref_numbers_are_not_given_again_after_the_browser_restarts() {
    let mut browser = Browser::start();
    assert!(browser.call("find", find_in(1)).contains("[ref=e1]"));
    browser.restart_worker();
    assert!(browser.call("find", find_in(1)).contains("[ref=e1]"));
    browser.host.session.take();
    browser.host.doc.set("second");
    browser.restart_worker();
    let found = browser.call("find", find_in(1));
    assert!(found.contains("[ref=e") && !found.contains("[ref=e1]"), "{found}");
    assert!(browser.call("click", json!({"ref": "e1"})).contains("stale"));
}

#[test]
fn every_call_to_a_hung_tab_is_answered_in_time_and_other_tabs_go_on() {
    let mut browser = Browser::start();
    let queued: Vec<_> = (1..=8).map(|id| browser.begin(id, "find", find_in(HUNG_TAB))).collect();
    assert!(browser.call("find", find_in(1)).contains("found 1 match"));
    assert_eq!(browser.host.now.get(), 0);
    let replies = browser.finish(futures::future::join_all(queued));
    assert!(replies[0].contains("site-access prompt") && replies[7].contains("No input was sent"), "{replies:?}");
    assert!(browser.host.now.get() < 55_000);
}

#[test]
fn wait_outlasts_a_busy_page() {
    let mut browser = Browser::start();
    browser.call("wait", json!({"tab_id": HUNG_TAB, "text": "Done", "timeout": 25_000}));
    assert!(browser.host.now.get() >= 25_000);
}

#[test]
fn a_cancelled_call_gives_up_its_turn() {
    let mut browser = Browser::start();
    let first = browser.begin(7, "find", find_in(HUNG_TAB));
    let _second = browser.begin(8, "find", find_in(HUNG_TAB));
    browser.wait(100);
    let asked = browser.count("tabs.sendMessage");
    let cancel = browser.send(json!({"method": "notifications/cancelled", "params": {"requestId": 7}}));
    assert!(browser.finish(futures::future::join(first, cancel)).0.contains("cancelled"));
    assert_eq!((browser.count("tabs.sendMessage"), browser.host.now.get()), (asked + 1, 100));
}
