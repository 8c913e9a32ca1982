//! Commands for a tab's debugger sessions: its own, and one for each cross-site frame.

use crate::driver::cdp::{self, Command};
use crate::page::frames::FRAME_ANSWER_MS;
use crate::state::tab::TabState;
use crate::tab::ANSWER_MS;
use crate::tools::prelude::*;
use futures::future::join_all;

/// During a navigation the browser applies a network setting at once, but replies only after the commit.
const MID_NAVIGATION_MS: u64 = 300;

pub type Session = Option<String>;

/// The tab meant, with the debugger. It does not queue, since another call may be waiting on what this one frees.
pub async fn debugged_tab(call: &Call) -> Result<Tab<'_>> {
    let tab = call.tab_out_of_turn().await?;
    tab.require_debugger()?;
    Ok(tab)
}

pub async fn send(tab: &Tab<'_>, session: &Session, method: &str, params: Value) -> Result<Value> {
    tab.guarded(ANSWER_MS, cdp::send(tab.browser, tab.id, session.as_deref(), method, params)).await
}

/// Sends a command to every session and gives the replies. Only the tab's own must answer.
pub async fn send_to_all(tab: &Tab<'_>, (method, params): Command) -> Result<Vec<(Session, Value)>> {
    let ask = async |session: Session| {
        let sent = send(tab, &session, method, params.clone());
        let reply = match session {
            None => Some(sent.await),
            Some(_) => tab.browser.within(FRAME_ANSWER_MS, sent).await.filter(Result::is_ok),
        };
        Some(reply?.map(|reply| (session, reply)))
    };
    join_all(cdp::sessions(&tab.state).into_iter().map(ask)).await.into_iter().flatten().collect()
}

/// Gives every session network settings, which the browser's own process applies.
pub async fn configure(tab: &Tab<'_>, commands: Vec<Command>) -> Result<()> {
    let applied = join_all(commands.into_iter().map(|command| send_to_all(tab, command)));
    let is_navigating = tab.state.navigation.borrow().is_pending();
    let replies = match is_navigating {
        true => tab.browser.within(MID_NAVIGATION_MS, applied).await.unwrap_or_default(),
        false => applied.await,
    };
    replies.into_iter().try_for_each(|reply| reply.map(drop))
}

/// Says whether the tab has something by this name that a detach would undo.
pub fn set_hold(tab: &TabState, name: &str, is_held: bool) {
    let mut holds = tab.holds.borrow_mut();
    if is_held {
        holds.insert(name.to_owned());
    } else {
        holds.remove(name);
    }
}
