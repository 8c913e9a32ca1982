//! The debugger's Fetch domain, which `intercept` and `auth` share: the requests that it holds, and why.

use super::listing::{Ring, is_open_to_agents};
use super::mask::Mask;
use super::rules::{self, Edits, Patterns, Reason, Request, Rule};
use super::sessions::{Session, configure, set_hold};
use crate::Engine;
use crate::browser::{Browser, TabId};
use crate::driver::cdp::{self, Command, Event};
use crate::state::navigation::Phase;
use crate::state::tab::TabState;
use crate::tab::ANSWER_MS;
use crate::tools::Observer;
use crate::tools::prelude::*;
use async_trait::async_trait;
use base64::{Engine as _, engine::general_purpose::STANDARD};
use std::rc::Rc;

const MAX_HELD: usize = 200;
/// How long a page that has been let go is given to load.
const LOAD_MS: u64 = 5000;

#[derive(Clone)]
pub struct Held {
    pub session: Session,
    pub request: Request,
    pub network_id: String,
    kind: String,
    /// How many navigations the tab had started by then.
    navigation: u64,
    /// Present if it waits for credentials, not for `intercept`.
    pub challenge: Option<Challenge>,
}

#[derive(Clone, PartialEq)]
pub struct Challenge {
    pub origin: String,
    pub scheme: String,
    pub realm: String,
}

fn asks_for_credentials(url: &str, tab: &TabState) -> String {
    let url = quote(&Mask::default().url(url), 200);
    format!(
        "{url} asks for HTTP authentication (tab_id {}). Use auth action=provide with username and password, or cancel.",
        tab.id
    )
}

impl Held {
    pub fn is_document(&self) -> bool {
        self.kind == "Document"
    }

    /// What to tell a navigation that cannot end while this is held.
    fn hold_up(&self, tab: &TabState) -> Option<String> {
        if self.challenge.is_some() {
            return Some(asks_for_credentials(&self.request.url, tab));
        }
        matches!(self.kind.as_str(), "Document" | "Script" | "Stylesheet").then(|| {
            format!(
                "The load is waiting for {}, which intercept has paused (request_id {}, tab_id {}). Use intercept action=continue, fulfill, fail or stop.",
                quote(&Mask::default().url(&self.request.url), 200),
                self.request.id,
                tab.id
            )
        })
    }
}

#[derive(Default)]
pub struct Interception {
    /// Which requests to hold for the agent.
    pub pausing: Option<Patterns>,
    pub rules: Vec<Rule>,
    pub rules_made: u64,
    pub answers_challenges: bool,
    pub held: Vec<Held>,
    /// The page whose challenge came before `auth` was first called, and so went to the browser's own prompt.
    pub missed_challenge: Option<String>,
    /// Whether the agent has declined a challenge during this navigation.
    pub has_declined: bool,
    /// A challenge names its request only by the Fetch domain's id.
    network_ids: Ring<(String, String), 500>,
}

impl Interception {
    fn intercepts(&self) -> bool {
        self.pausing.is_some() || !self.rules.is_empty()
    }

    fn commands(&self) -> Vec<Command> {
        let fetch = match self.intercepts() || self.answers_challenges {
            true => ("Fetch.enable", json!({"patterns": [{"urlPattern": "*"}], "handleAuthRequests": true})),
            false => ("Fetch.disable", json!({})),
        };
        // What a cache or a service worker answers would never be intercepted.
        vec![
            fetch,
            ("Network.setCacheDisabled", json!({"cacheDisabled": self.intercepts()})),
            ("Network.setBypassServiceWorker", json!({"bypass": self.intercepts()})),
        ]
    }

    /// Takes out the held requests that `which` picks.
    pub fn take(&mut self, tab: &TabState, mut which: impl FnMut(&Held) -> bool) -> Vec<Held> {
        let taken: Vec<_> = self.held.extract_if(.., |held| which(held)).collect();
        if !taken.is_empty() {
            tab.held_up.replace(self.held.iter().find_map(|held| held.hold_up(tab)));
            self.update_holds(tab);
        }
        taken
    }

    fn update_holds(&self, tab: &TabState) {
        set_hold(tab, "interception", self.intercepts());
        set_hold(tab, "a pending HTTP authentication", self.held.iter().any(|held| held.challenge.is_some()));
    }

    fn hold(&mut self, tab: &TabState, event: &Event, request: Request, challenge: Option<Challenge>) {
        let known = self.network_ids.items.iter().rfind(|(id, _)| *id == request.id);
        let held = Held {
            session: event.session.map(str::to_owned),
            network_id: known.map(|(_, id)| id.clone()).unwrap_or_default(),
            kind: text_at(event.params, "/resourceType").to_owned(),
            navigation: tab.navigation.borrow().starts,
            request,
            challenge,
        };
        if let Some(why) = held.hold_up(tab) {
            tab.held_up.replace(Some(why));
        }
        self.held.push(held);
        self.update_holds(tab);
        tab.changed.raise();
    }

    /// The command that deals with a paused request, unless it is held.
    fn on_paused(&mut self, engine: &Engine, tab: &TabState, event: &Event) -> Option<Command> {
        let request = Request::read(event.params);
        if !may_alter(engine, tab, &request) {
            return Some(request.proceed(&Edits::default(), false));
        }
        if ["responseStatusCode", "responseErrorReason"].iter().any(|key| event.params.get(key).is_some()) {
            return Some(rules::release_response(&self.rules, &request, event.params));
        }
        self.network_ids.push((request.id.clone(), text_at(event.params, "/networkId").to_owned()));
        if let Some(answer) = rules::answer(&mut self.rules, &request) {
            return Some(answer);
        }
        if !self.pausing.as_ref().is_some_and(|patterns| patterns.matches(&request.url)) {
            return Some(rules::release(&mut self.rules, &request, Edits::default()));
        }
        if self.held.len() >= MAX_HELD {
            return Some(request.fail(Reason::Failed));
        }
        self.hold(tab, event, request, None);
        None
    }

    fn on_challenge(&mut self, engine: &Engine, tab: &TabState, event: &Event) -> Option<Command> {
        let request = Request::read(event.params);
        // The person's own browsing in the tab keeps the browser's prompt.
        let is_for_agent = self.answers_challenges || tab.acting.get() > 0;
        if !is_for_agent || self.held.len() >= MAX_HELD || !may_alter(engine, tab, &request) {
            return Some(answer_challenge(&request, json!({"response": "Default"})));
        }
        let [origin, scheme, realm] =
            ["origin", "scheme", "realm"].map(|key| clip(text_at(event.params, &format!("/authChallenge/{key}")), 200));
        self.hold(tab, event, request, Some(Challenge { origin, scheme, realm }));
        None
    }
}

fn may_alter(engine: &Engine, tab: &TabState, request: &Request) -> bool {
    let page = tab.navigation.borrow().url.clone();
    let is_allowed = |address: &str| address.is_empty() || crate::policy::is_open_to_drivers(engine, tab, address);
    is_open_to_agents(engine, &request.url) && is_allowed(&request.url) && is_allowed(&page)
}

pub fn answer_challenge(request: &Request, response: Value) -> Command {
    ("Fetch.continueWithAuth", json!({"requestId": request.id, "authChallengeResponse": response}))
}

/// Brings the browser in line with the tab's [`Interception`].
pub async fn apply(tab: &Tab<'_>) -> Result<()> {
    let state = tab.state.debugger_slots.get::<Interception>();
    state.borrow().update_holds(&tab.state);
    let commands = state.borrow().commands();
    configure(tab, commands).await
}

/// Sends the command that ends a request's wait. The browser answers it even while a dialog is open.
pub async fn resolve(tab: &Tab<'_>, held: &Held, (method, params): Command) -> Result<()> {
    tab.call.dispatched.set(true);
    let sent =
        tab.browser.within(ANSWER_MS, cdp::send(tab.browser, tab.id, held.session.as_deref(), method, params)).await;
    match sent.ok_or_else(|| Error::new(Kind::Timeout, "The browser did not answer, so the outcome is unknown."))? {
        Err(error) if error.message.contains("Invalid InterceptionId") => {
            refuse!("The page has given that request up.")
        }
        outcome => outcome.map(drop),
    }
}

/// Waits for a load that was held up, so that the next call sees its page.
pub async fn let_load(tab: &Tab<'_>) {
    let state = &tab.state;
    let has_ended = || matches!(state.navigation.borrow().phase, Phase::Loaded | Phase::Failed(_) | Phase::Aborted);
    let is_over = || (has_ended() || state.held_up.borrow().is_some() || tab.obstacle().is_some()).then_some(());
    if tab.browser.within(LOAD_MS, state.changed.until(is_over)).await.is_none() {
        tab.call.note("The page is still loading.");
    }
    state.held_up.borrow().iter().for_each(|why| tab.call.note(why.as_str()));
}

/// Completes a reply that is to stand in for a paused response with that response's body.
async fn add_own_body(browser: &Browser, tab: TabId, session: &Session, reply: &mut Value) -> bool {
    let request = json!({"requestId": reply.get("requestId")});
    let read = cdp::send(browser, tab, session.as_deref(), "Fetch.getResponseBody", request).await;
    if let (Ok(read), Some(reply)) = (read, reply.as_object_mut()) {
        let (body, is_encoded) = (text_at(&read, "/body"), read.get("base64Encoded").is_some_and(|flag| flag == true));
        reply.insert("body".into(), if is_encoded { body.into() } else { STANDARD.encode(body).into() });
        return true;
    }
    // A redirect has no body to read.
    reply.get("responseCode").and_then(Value::as_u64).is_some_and(|status| (300..400).contains(&status))
}

fn send_soon(engine: &Engine, tab: &TabState, session: Session, (method, mut params): Command) {
    let (browser, tab) = (engine.browser.clone(), tab.id);
    engine.browser.spawn(async move {
        let failure = json!({"requestId": params.get("requestId"), "errorReason": Reason::Failed});
        let lacks_body = method == "Fetch.fulfillRequest" && params.get("body").is_none();
        let is_whole = !lacks_body || add_own_body(&browser, tab, &session, &mut params).await;
        // A request whose answer the browser refuses must not hang, nor pass as if no rule applied.
        if !is_whole || cdp::send(&browser, tab, session.as_deref(), method, params).await.is_err() {
            cdp::send(&browser, tab, session.as_deref(), "Fetch.failRequest", failure).await.ok();
        }
    });
}

pub struct Gate;

#[async_trait(?Send)]
impl Observer for Gate {
    fn session_commands(&self, tab: &TabState, _: Option<&str>) -> Vec<Command> {
        let state = tab.debugger_slots.get::<Interception>();
        let state = state.borrow();
        if state.intercepts() || state.answers_challenges { state.commands() } else { Vec::new() }
    }

    fn cdp_event(&self, engine: &Rc<Engine>, tab: &Rc<TabState>, event: &Event) {
        let (state, text) = (|| tab.debugger_slots.get::<Interception>(), |pointer| text_at(event.params, pointer));
        let command = match event.method {
            "Fetch.requestPaused" => state().borrow_mut().on_paused(engine, tab, event),
            "Fetch.authRequired" => state().borrow_mut().on_challenge(engine, tab, event),
            "Network.loadingFailed" => {
                return drop(state().borrow_mut().take(tab, |held| held.network_id == text("/requestId")));
            }
            "Target.detachedFromTarget" => {
                return drop(
                    state().borrow_mut().take(tab, |held| held.session.as_deref() == Some(text("/sessionId"))),
                );
            }
            _ => return,
        };
        command.into_iter().for_each(|command| send_soon(engine, tab, event.session.map(str::to_owned), command));
    }

    fn browser_event(&self, engine: &Rc<Engine>, name: &str, args: &[Value]) {
        let (Some(name), Some(details)) = (name.strip_prefix("webNavigation."), args.first()) else { return };
        let [tab, frame] = ["tabId", "frameId"].map(|key| details.get(key).and_then(Value::as_i64));
        let tab = tab.filter(|_| frame == Some(TOP_FRAME)).and_then(|id| engine.known_tab(id));
        let Some(tab) = tab.filter(|tab| tab.attached.get()) else { return };
        let state = tab.debugger_slots.get::<Interception>();
        let mut state = state.borrow_mut();
        match name {
            "onBeforeNavigate" => {
                (state.missed_challenge, state.has_declined) = (None, false);
                tab.held_up.take();
            }
            "onErrorOccurred" if state.has_declined => {}
            // Seeing a challenge this way costs nothing, where intercepting would slow every load.
            "onErrorOccurred" if text_at(details, "/error").ends_with("ERR_INVALID_AUTH_CREDENTIALS") => {
                let url = state.missed_challenge.insert(text_at(details, "/url").to_owned());
                tab.held_up.replace(Some(asks_for_credentials(url, &tab)));
            }
            "onCommitted" => {
                let current = tab.navigation.borrow().starts;
                for held in state.take(&tab, |held| held.navigation < current) {
                    send_soon(engine, &tab, held.session, held.request.fail(Reason::Aborted));
                }
            }
            _ => {}
        }
    }

    /// What held up an earlier load says nothing about one that this action starts.
    async fn before_acting(&self, tab: &Tab<'_>) {
        tab.state.held_up.take();
    }
}
