//! Approvals, Stop and the activity log.

use crate::browser::{Browser, HUNG_TAB};
use futures::future::{FutureExt, LocalBoxFuture, join_all};
use serde_json::{Value, json};

const WIPE: &str = "history.deleteAll";

fn tell(browser: &mut Browser, area: &str, message: Value) -> Result<Value, String> {
    let engine = browser.engine.clone();
    browser.finish(engine.owner(area, message))
}

/// The default policy asks about this.
fn begin_wipe(browser: &mut Browser, id: u32) -> LocalBoxFuture<'static, String> {
    browser.begin(id, "history", json!({"action": "clear"}))
}

fn waiting(browser: &mut Browser) -> Vec<Value> {
    tell(browser, "approval", json!({"type": "list"})).unwrap()["requests"].as_array().unwrap().clone()
}

fn allow(browser: &mut Browser, request: &Value) -> Result<Value, String> {
    tell(browser, "approval", json!({"type": "answer", "id": request["id"], "answer": "once"}))
}

/// Oldest first.
fn outcomes(browser: &mut Browser) -> Vec<String> {
    let log = tell(browser, "activity", json!({"type": "list"})).unwrap();
    log["entries"].as_array().unwrap().iter().rev().map(|entry| entry["outcome"].as_str().unwrap().into()).collect()
}

#[test]
fn silence_refuses_and_a_late_answer_changes_nothing() {
    let mut browser = Browser::start();
    let reply = begin_wipe(&mut browser, 1);
    browser.wait(44_000);
    let request = waiting(&mut browser).remove(0);
    assert!(browser.finish(reply).contains("nobody answered within 45 s"));
    assert!(allow(&mut browser, &request).unwrap_err().contains("no longer waiting"));
    browser.wait(60_000);
    assert_eq!(browser.count(WIPE), 0);
    assert_eq!(outcomes(&mut browser), ["unanswered"]);
}

#[test]
fn the_steps_of_a_batch_share_its_time_and_none_runs_unasked() {
    let mut browser = Browser::start();
    let step = json!({"tool": "history", "args": {"action": "clear"}});
    let reply = browser.begin(1, "batch", json!({"steps": [step, step, step]}));
    for pause in [40_000, 6000] {
        browser.wait(pause);
        let request = waiting(&mut browser).remove(0);
        allow(&mut browser, &request).unwrap();
        assert!(allow(&mut browser, &request).is_err());
    }
    let reply = browser.finish(reply);
    assert!(reply.contains("Step 3 of 3 failed") && reply.contains("no time left to ask"), "{reply}");
    assert_eq!(browser.count(WIPE), 2);
}

#[test]
fn a_caller_has_at_most_five_requests_waiting() {
    let mut browser = Browser::start();
    let mut replies: Vec<_> = (1..=6).map(|id| begin_wipe(&mut browser, id)).collect();
    assert!(browser.finish(replies.pop().unwrap()).contains("Too many calls are waiting"));
    assert_eq!((waiting(&mut browser).len(), browser.host.now.get()), (5, 0));
    browser.finish(join_all(replies));
    assert_eq!((waiting(&mut browser).len(), browser.count(WIPE)), (0, 0));
}

#[test]
fn stop_ends_a_call_even_if_resume_follows_before_it_next_runs() {
    let mut browser = Browser::start();
    let reply = begin_wipe(&mut browser, 1);
    browser.wait(100);
    let engine = browser.engine.clone();
    engine.on_event("commands.onCommand", vec![json!("stop-agents")]);
    engine.resume().now_or_never().unwrap();
    assert!(browser.finish(reply).contains("stopped all agents"));
    assert_eq!((waiting(&mut browser).len(), browser.count(WIPE), browser.host.now.get()), (0, 0, 100));
}

#[test]
fn agents_stay_stopped_if_the_record_of_stop_cannot_be_read() {
    let mut browser = Browser::start();
    browser.host.local.borrow_mut().insert("engine".into(), json!({"version": 1, "stopped": "damaged"}));
    browser.restart_worker();
    assert!(browser.call("tabs", json!({})).contains("stopped all agents"));
    let engine = browser.engine.clone();
    browser.finish(engine.resume());
    browser.restart_worker();
    assert!(!browser.call("tabs", json!({})).contains("stopped all agents"));
}

#[test]
fn no_call_waits_for_the_log_and_a_restart_marks_what_was_running() {
    let mut browser = Browser::start();
    browser.call("status", json!({}));
    assert!(!browser.host.local.borrow().contains_key("activity"));
    let _cut_short = browser.begin(1, "find", json!({"tab_id": HUNG_TAB, "role": "button"}));
    browser.wait(1000);
    assert_eq!(outcomes(&mut browser), ["done", "running"]);
    browser.restart_worker();
    browser.call("status", json!({}));
    assert_eq!(outcomes(&mut browser), ["done", "interrupted", "done"]);
}

#[test]
fn a_log_of_a_later_version_is_left_untouched() {
    let mut browser = Browser::start();
    let later = json!({"version": 2, "shelves": []});
    browser.host.local.borrow_mut().insert("activity".into(), later.clone());
    browser.restart_worker();
    browser.call("status", json!({}));
    browser.wait(1000);
    assert!(tell(&mut browser, "activity", json!({"type": "clear"})).unwrap_err().contains("later version"));
    assert_eq!(outcomes(&mut browser), ["done"]);
    let stored = browser.host.local.borrow();
    assert_eq!(
        stored.iter().filter(|(key, _)| key.starts_with("activity")).map(|it| it.1).collect::<Vec<_>>(),
        [&later]
    );
}
