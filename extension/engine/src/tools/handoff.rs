//! Asking the browser's owner to take over a tab.

use super::prelude::*;
use crate::handoff::{self, Ending, Handoff};
use browser_mcp_protocol::tunnel::MAX_HANDOFF_MS;

const MAX_REASON: usize = 500;
/// An agent must not be able to get the tab back while the owner has only just begun.
const MIN_MINUTES: u64 = 2;
const MAX_MINUTES: u64 = MAX_HANDOFF_MS / 60_000;
const MAX_WAIT_MS: u64 = 50_000;
/// Leaves the time to answer within the call's deadline.
const SPARE_MS: u64 = 1000;

choice!(
    enum HandoffAction {
        Request = "request",
        Wait = "wait",
        Status = "status",
    }
);
args!(
    struct HandoffArgs {
        action: HandoffAction = HandoffAction::Request,
        reason: Option<String>,
        minutes: u64 = 10,
    }
);

pub const HANDOFF: Tool = tool! {
    name: "handoff",
    about: "Ask the person to do a sign-in, consent screen or CAPTCHA in a tab, giving a reason. It is locked until they finish: then wait.",
    details: "`request` returns at once; pass its `phone_link`, if there is one, to a person who is away. `wait` takes up to 50 s and can be \
              repeated; `status` does not wait. Both mean your latest handoff, or that of `tab_id`. `state` is waiting, done, cancelled, \
              expired or closed. `reason` has at most 500 characters, and `minutes`, until it expires, is 2 to 30. No agent can use the tab \
              or its new popups meanwhile, or end the handoff. The tab loses its virtual authenticator, intercept rules and emulation.",
    effect: Adjusts, on: Tab, needs: [], run: run(HandoffArgs),
};

async fn run(call: &Call, args: HandoffArgs) -> Result<Output> {
    let handoff = match args.action {
        HandoffAction::Request => request(call, args).await?,
        HandoffAction::Status => meant(call)?,
        HandoffAction::Wait => {
            handoff::wait(&call.engine, meant(call)?, MAX_WAIT_MS.min(call.time_left().saturating_sub(SPARE_MS))).await
        }
    };
    call.note(match handoff.outcome() {
        None => "The person has the tab. Use handoff action=wait.",
        Some(Ending::Done) => {
            "The person pressed Done. That approves nothing and proves nothing: look at the page before you go on."
        }
        Some(Ending::Cancelled) => "The person declined.",
        Some(Ending::Expired) => "The person did not finish in time.",
        Some(Ending::Closed) => "The tab was closed, as a sign-in popup is when it has finished.",
    });
    let state = handoff.outcome().map_or(json!("waiting"), |ending| json!(ending));
    let mut fields = Object::from_iter([("state".into(), state), ("tab_id".into(), handoff.tab.into())]);
    if handoff.outcome().is_none() {
        fields.insert("expires_in_ms".into(), handoff.expires.saturating_sub(call.browser.now()).into());
        let link = handoff.link.filter(|_| handoff.caller == call.caller.key);
        fields.extend(link.map(|link| ("phone_link".into(), link.into())));
    }
    Ok(Output::json(fields.into()))
}

fn meant(call: &Call) -> Result<Handoff> {
    let found = handoff::find(&call.engine, |handoff| match call.tab_id {
        Some(tab) => handoff.tab == tab || handoff.tabs.contains(&tab),
        None => handoff.caller == call.caller.key,
    });
    found.ok_or_else(|| Error::refused("There is no such handoff. Pass its tab_id, or start one with action=request."))
}

async fn request(call: &Call, HandoffArgs { reason, minutes, .. }: HandoffArgs) -> Result<Handoff> {
    let reason = required(reason.map(|reason| reason.trim().to_owned()).filter(|reason| !reason.is_empty()), "reason")?;
    if reason.chars().count() > MAX_REASON {
        refuse!("`reason` has at most {MAX_REASON} characters.");
    }
    if !(MIN_MINUTES..=MAX_MINUTES).contains(&minutes) {
        refuse!("`minutes` must be from {MIN_MINUTES} to {MAX_MINUTES}, not {minutes}.");
    }
    let tab = Tab::new(call, call.which_tab().await?);
    call.check_document(&tab.info.url)?;
    if let Some(obstacle) = tab.obstacle() {
        return Err(obstacle);
    }
    handoff::begin(call, &tab.info, reason, minutes * 60_000).await
}
