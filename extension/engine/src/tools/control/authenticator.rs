//! A tab's virtual authenticator. While it is there, a site's request for a passkey opens no dialog of the system's,
//! which no agent could answer.

use crate::Engine;
use crate::browser::{Area, Browser, TabId};
use crate::driver::cdp::{self, Event};
use crate::state::tab::TabState;
use crate::tools::Observer;
use crate::tools::prelude::*;
use async_trait::async_trait;
use futures::channel::oneshot;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

const HOLD: &str = "passkeys";
const KEY: &str = "dialog_guard";
const VERSION: u32 = 1;
const ARM_MS: u64 = 5000;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Choice {
    version: u32,
    enabled: bool,
}

/// Ends with the debugger session, as the authenticator does.
#[derive(Default)]
struct Installed {
    id: Option<String>,
    /// An agent asked for it, so it is kept even while empty.
    explicit: bool,
    /// The guard has had its one try.
    tried: bool,
}

#[derive(Default)]
struct Guarded {
    /// `webauthn action=disable` keeps the guard out of this tab.
    declined: bool,
    /// Whether the latest action used the debugger, so that a tab which it opens may too.
    passes_on: bool,
}

/// By caller, the tabs and sites that have enrolled a passkey, until a result has said so.
#[derive(Default)]
struct Enrolments(BTreeMap<String, BTreeSet<(TabId, String)>>);

pub fn id(tab: &TabState) -> Option<String> {
    tab.debugger_slots.get::<Installed>().borrow().id.clone()
}

/// Keeps the tab attached for as long as a detach would lose something.
pub fn hold(tab: &TabState, has_passkeys: bool) {
    if has_passkeys || tab.debugger_slots.get::<Installed>().borrow().explicit {
        tab.holds.borrow_mut().insert(HOLD.into());
    } else {
        tab.holds.borrow_mut().remove(HOLD);
    }
}

pub fn usual_options() -> Value {
    json!({
        "protocol": "ctap2", "transport": "internal", "hasResidentKey": true, "hasUserVerification": true,
        "isUserVerified": true, "automaticPresenceSimulation": true,
    })
}

/// Replaces the tab's authenticator. Gives the new one's id.
pub async fn install(browser: &Browser, tab: &TabState, options: Value, explicit: bool) -> Result<String> {
    let _turn = tab.attaching.turn().await;
    let send = |method, params| cdp::send(browser, tab.id, None, method, params);
    let installed = tab.debugger_slots.get::<Installed>();
    match id(tab) {
        Some(id) if !explicit => return Ok(id),
        Some(id) => drop(send("WebAuthn.removeVirtualAuthenticator", json!({"authenticatorId": id})).await?),
        None => {}
    }
    installed.take();
    hold(tab, false);
    let (enabled, added) = futures::join!(
        send("WebAuthn.enable", json!({"enableUI": false})),
        send("WebAuthn.addVirtualAuthenticator", json!({"options": options}))
    );
    let id = text_at(&enabled.and(added)?, "/authenticatorId").to_owned();
    installed.replace(Installed { id: Some(id.clone()), explicit, tried: true });
    hold(tab, false);
    Ok(id)
}

async fn uninstall(browser: &Browser, tab: &TabState) -> Result<()> {
    let _turn = tab.attaching.turn().await;
    cdp::send(browser, tab.id, None, "WebAuthn.disable", json!({})).await?;
    tab.debugger_slots.get::<Installed>().take();
    hold(tab, false);
    Ok(())
}

/// Gives the tab's passkey requests back to the system.
pub async fn disable(browser: &Browser, tab: &TabState) -> Result<()> {
    tab.slots.get::<Guarded>().borrow_mut().declined = true;
    uninstall(browser, tab).await
}

pub async fn is_automatic(engine: &Engine) -> bool {
    let cached = engine.slots.get::<Option<Choice>>();
    if cached.borrow().is_none() {
        let stored = engine.browser.load(Area::Local, KEY).await.ok().flatten();
        cached.borrow_mut().get_or_insert(stored.unwrap_or(Choice { version: VERSION, enabled: true }));
    }
    cached.borrow().is_some_and(|choice| choice.enabled)
}

pub async fn set_automatic(engine: &Engine, enabled: bool) -> Result<()> {
    let choice = Choice { version: VERSION, enabled };
    engine.browser.save(Area::Local, KEY, &choice).await?;
    engine.slots.get::<Option<Choice>>().replace(Some(choice));
    for tab in engine.tab_states() {
        if enabled {
            tab.slots.get::<Guarded>().borrow_mut().declined = false;
        } else if id(&tab).is_some() && !tab.holds.borrow().contains(HOLD) {
            engine.browser.within(ARM_MS, uninstall(&engine.browser, &tab)).await;
        }
    }
    Ok(())
}

async fn arm(engine: &Engine, tab: &Rc<TabState>) {
    let installed = tab.debugger_slots.get::<Installed>();
    let is_settled = installed.borrow().tried || tab.slots.get::<Guarded>().borrow().declined;
    if !is_settled && is_automatic(engine).await {
        // It runs on past the wait, or the tab could be left with an authenticator whose id is unknown.
        let (browser, tab, (done, finished)) = (engine.browser.clone(), tab.clone(), oneshot::channel());
        engine.browser.spawn(async move { drop(done.send(install(&browser, &tab, usual_options(), false).await)) });
        engine.browser.within(ARM_MS, finished).await;
        installed.borrow_mut().tried = true;
    }
}

pub struct Guard;

#[async_trait(?Send)]
impl Observer for Guard {
    async fn before_acting(&self, tab: &Tab<'_>) {
        tab.state.slots.get::<Guarded>().borrow_mut().passes_on = tab.is_debugging();
        if tab.is_debugging() {
            arm(&tab.call.engine, &tab.state).await;
        }
    }

    /// Sign-in often goes on in a popup, which asks for a passkey before the agent has turned to it.
    fn browser_event(&self, engine: &Rc<Engine>, name: &str, args: &[Value]) {
        let ("webNavigation.onCreatedNavigationTarget", Some(details)) = (name, args.first()) else { return };
        let number = |key| details.get(key).and_then(Value::as_i64);
        let (Some(opener), Some(id)) = (number("sourceTabId").and_then(|id| engine.known_tab(id)), number("tabId"))
        else {
            return;
        };
        let Some(caller) = opener.driven_by.borrow().clone() else { return };
        let is_agents = engine.callers.borrow_mut().with(&caller, |own| own.opened.contains(&id));
        let guarded = opener.slots.get::<Guarded>();
        let passes_on = guarded.borrow().passes_on && !guarded.borrow().declined;
        if !is_agents || !passes_on || engine.check_document(text_at(details, "/url")).is_err() {
            return;
        }
        let (engine, tab) = (engine.clone(), engine.tab_state(id));
        engine.browser.clone().spawn(async move {
            if is_automatic(&engine).await && engine.check_not_stopped().is_ok() {
                engine.mark_driven(&tab, &caller);
                tab.slots.get::<Guarded>().borrow_mut().passes_on = true;
                if cdp::attach(&engine, &tab).await.is_ok() {
                    arm(&engine, &tab).await;
                }
            }
        });
    }

    fn cdp_event(&self, engine: &Rc<Engine>, tab: &Rc<TabState>, event: &Event) {
        if event.method != "WebAuthn.credentialAdded" {
            return;
        }
        hold(tab, true);
        let site = match text_at(event.params, "/credential/rpId") {
            "" => tab.navigation.borrow().url.split('/').nth(2).unwrap_or_default().to_owned(),
            site => site.to_owned(),
        };
        // A popup may close at once, so its caller is told in whichever tab it acts next.
        if let Some(caller) = tab.driven_by.borrow().clone() {
            engine.slots.get::<Enrolments>().borrow_mut().0.entry(caller).or_default().insert((tab.id, site));
        }
    }

    fn report(&self, tab: &Tab<'_>) {
        let enrolled = tab.call.engine.slots.get::<Enrolments>().borrow_mut().0.remove(&tab.call.caller.key);
        for (id, site) in enrolled.unwrap_or_default() {
            tab.call.note(format!(
                "{} enrolled a passkey in the virtual authenticator of tab {id}, not on the person's device. It is lost when that tab \
                 closes: tell the person, or remove it from the account.",
                quote(&site, 100)
            ));
        }
    }
}
