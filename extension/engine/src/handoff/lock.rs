//! Keeps agents out of the tabs that are the owner's, and from what those did meanwhile.

use super::Desk;
use crate::Engine;
use crate::browser::TabId;
use crate::call::Call;
use crate::error::{Error, Result, refuse};
use futures::future::{Either, select};
use std::pin::pin;

pub fn any_open(engine: &Engine) -> bool {
    Desk::of(engine).borrow().open().next().is_some()
}

/// The page with Done and Cancel counts too, so that no agent can close it.
pub fn is_locked(engine: &Engine, tab: TabId) -> bool {
    let desk = Desk::of(engine);
    let desk = desk.borrow();
    desk.fault.is_some() || desk.open().any(|handoff| handoff.tabs.contains(&tab) || desk.page == Some(tab))
}

pub fn check(engine: &Engine, tab: TabId) -> Result<()> {
    if let Some(fault) = &Desk::of(engine).borrow().fault {
        refuse!(
            "A tab may be handed over to the person, so none can be used. {fault} Ask them to restart the browser."
        );
    }
    if is_locked(engine, tab) {
        refuse!(
            "Tab {tab} is handed over to the person, so no agent can use it. handoff action=wait tells when it is back."
        );
    }
    Ok(())
}

/// For what would disturb or expose any handoff. `what` begins a sentence.
pub fn check_none_open(engine: &Engine, what: &str) -> Result<()> {
    if any_open(engine) {
        refuse!("{what} is refused while a tab is handed over to the person.");
    }
    Ok(())
}

/// Drops a call's work once one of its tabs is handed over, wherever it waits, so that none of it runs afterwards.
pub async fn guard<T>(call: &Call, work: impl Future<Output = Result<T>>) -> Result<T> {
    let changed = Desk::of(&call.engine).borrow().changed.clone();
    let taken = changed.until(|| call.touched.borrow().iter().copied().find(|tab| is_locked(&call.engine, *tab)));
    match select(pin!(taken), pin!(work)).await {
        Either::Right((outcome, _)) => outcome,
        Either::Left((tab, _)) => {
            call.trail.conclude(crate::activity::Outcome::Refused);
            let sent = if call.dispatched.get() { "What it had begun may have happened" } else { "No input was sent" };
            Err(Error::refused(format!(
                "Tab {tab} was handed over to the person, which ended this call. {sent}, and it will not be run later."
            )))
        }
    }
}

/// Whether a tab was the owner's at that time.
pub fn was_private(engine: &Engine, tab: TabId, time: u64) -> bool {
    let desk = Desk::of(engine);
    desk.borrow().periods.iter().any(|period| period.tabs.contains(&tab) && (period.from..=period.to).contains(&time))
}

/// The browser's history does not say which tab made a visit, so all from the time of a handoff are left out.
/// `time` may have been rounded down by `slack_ms`.
pub fn hides_visit(engine: &Engine, address: &str, time: u64, slack_ms: u64) -> bool {
    let desk = Desk::of(engine);
    let desk = desk.borrow();
    desk.open().any(|handoff| !address.is_empty() && handoff.address == address)
        || desk.periods.iter().any(|period| (period.from.saturating_sub(slack_ms)..=period.to).contains(&time))
}
