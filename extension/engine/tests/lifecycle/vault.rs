//! The vault over time, across restarts, and when storage fails it.

use crate::browser::Browser;
use serde_json::{Value, json};

const MASTER: &str = "master password";
const MINUTE: u64 = 60_000;

fn act(browser: &mut Browser, action: &str) -> String {
    browser.call(
        "vault",
        json!({"action": action, "master": MASTER, "origin": "a.example", "name": "a", "password": "open sesame"}),
    )
}

fn guess(browser: &mut Browser) -> String {
    browser.call("vault", json!({"action": "unlock", "master": "wrong"}))
}

fn as_owner(browser: &mut Browser, message: Value) -> Result<Value, String> {
    let engine = browser.engine.clone();
    browser.finish(engine.owner("vault", message))
}

fn with_one_entry() -> Browser {
    let mut browser = Browser::start();
    act(&mut browser, "init");
    assert!(act(&mut browser, "set").contains("stored"));
    browser
}

fn holds_key(browser: &Browser) -> bool {
    browser.host.session.borrow().contains_key("vaultKey")
}

#[test]
fn it_locks_on_time_whatever_agents_do_and_a_restart_changes_nothing() {
    let mut browser = with_one_entry();
    browser.wait(4 * MINUTE);
    browser.restart_worker();
    assert!(act(&mut browser, "get").contains("has_password"));
    browser.wait(MINUTE + 1);
    assert!(!holds_key(&browser));
    assert!(act(&mut browser, "get").contains("is locked"));

    // No timer fires while the machine sleeps, or when its clock is set back.
    for jump in [10 * MINUTE as i64, -2 * MINUTE as i64] {
        act(&mut browser, "unlock");
        browser.host.now.set(browser.host.now.get().saturating_add_signed(jump));
        assert!(act(&mut browser, "get").contains("is locked"));
    }
}

#[test]
fn the_owners_use_renews_the_time_and_looking_does_not() {
    let mut browser = with_one_entry();
    browser.wait(4 * MINUTE);
    as_owner(&mut browser, json!({"type": "backup"})).unwrap();
    browser.wait(4 * MINUTE);
    assert!(as_owner(&mut browser, json!({"type": "state"})).unwrap()["entries"].is_array());
    browser.wait(MINUTE + 1);
    assert!(!holds_key(&browser));
}

#[test]
fn guessing_is_slowed_across_restarts_and_does_not_keep_the_owner_out() {
    let mut browser = with_one_entry();
    act(&mut browser, "lock");
    (0..3).for_each(|_| assert!(guess(&mut browser).contains("not the master")));
    for seconds in [5, 10, 20, 40, 80, 160, 320, 640, 900, 900] {
        browser.host.session.take();
        browser.restart_worker();
        let derived = browser.count("crypto.pbkdf2");
        assert!(act(&mut browser, "unlock").contains(&format!("in {seconds} s")));
        let step = json!({"tool": "vault", "args": {"action": "unlock", "master": MASTER}});
        assert!(browser.call("batch", json!({"steps": [step]})).contains("Too many"));
        assert_eq!(browser.count("crypto.pbkdf2"), derived);
        browser.wait(seconds * 1000);
        assert!(guess(&mut browser).contains("not the master"));
    }
    as_owner(&mut browser, json!({"type": "unlock", "master": MASTER})).unwrap();
    assert!(act(&mut browser, "unlock").contains("locks in 5 min"));
}

#[test]
fn guesses_made_at_once_count_one_by_one_and_none_is_tried_uncounted() {
    let mut browser = with_one_entry();
    browser.host.calls.take();
    browser.host.writes_left.set(Some(0));
    assert!(guess(&mut browser).contains("storage refused"));
    browser.host.writes_left.set(None);
    let guesses: Vec<_> =
        (1..20).map(|id| browser.begin(id, "vault", json!({"action": "unlock", "master": id}))).collect();
    browser.finish(futures::future::join_all(guesses));
    assert_eq!(browser.count("crypto.pbkdf2"), 3);
}

#[test]
fn a_change_that_is_cut_off_at_any_write_leaves_the_old_vault_or_the_new() {
    for writes in 0..6 {
        let mut browser = with_one_entry();
        browser.host.writes_left.set(Some(writes));
        let change = json!({"type": "changeMaster", "current": MASTER, "master": "another password"});
        let master = if as_owner(&mut browser, change).is_ok() { "another password" } else { MASTER };
        let added =
            browser.call("vault", json!({"action": "set", "origin": "b.example", "password": "x"})).contains("stored");
        browser.host.writes_left.set(None);
        browser.restart_worker();
        as_owner(&mut browser, json!({"type": "unlock", "master": master})).unwrap();
        let state = as_owner(&mut browser, json!({"type": "state"})).unwrap();
        assert_eq!(state["entries"].as_array().unwrap().len(), 1 + usize::from(added), "after {writes} writes");
    }
}

#[test]
fn a_record_of_a_later_version_is_refused_and_left_untouched() {
    for (key, tool, arguments) in [
        ("vault", "vault", json!({"action": "init", "master": MASTER})),
        ("vaultSettings", "vault", json!({"action": "init", "master": MASTER})),
        ("vaultFilled", "execute", json!({"tab_id": 1, "code": "1"})),
    ] {
        let (mut browser, later) = (Browser::start(), json!({"format": "browser-mcp-vault", "version": 2}));
        browser.host.local.borrow_mut().insert(key.into(), later.clone());
        browser.restart_worker();
        assert!(browser.call(tool, arguments).contains("later version"), "{key}");
        assert_eq!(browser.host.local.borrow()[key], later);
    }
}
