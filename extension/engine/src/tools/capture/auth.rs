//! Answering HTTP Basic and Digest challenges.

use super::fetch::{self, Held, Interception, answer_challenge};
use super::mask::Mask;
use super::sessions::debugged_tab;
use super::traffic::{Traffic, header};
use crate::browser::Patience;
use crate::tools::prelude::*;
use crate::vault::{self, Entry, Vault, origin_of};
use futures::future::join_all;
use url::Url;

/// How long a server may take over a challenge or over credentials.
const SERVER_MS: u64 = 30_000;
/// How long a request that has just been set off is given to meet its challenge.
const EXPECTED_MS: u64 = 1000;

choice!(
    enum AuthAction {
        Status = "status",
        Provide = "provide",
        Cancel = "cancel",
    }
);
args!(
    struct AuthArgs {
        action: AuthAction,
        username: Option<String>,
        password: Option<String>,
        vault_name: Option<String>,
    }
);

pub const AUTH: Tool = tool! {
    name: "auth",
    about: "Answer an HTTP Basic or Digest challenge, the browser's own sign-in prompt. Not for login forms.",
    details: "A page that challenges ends `navigate` with an error that says so. The first call also catches later challenges of frames, \
              images and fetches in that tab; until then those go to the browser's prompt. A page that challenged before the first call is \
              requested again to answer it, unless it came from a POST. `provide` waits up to 30 s for the server's verdict: rejected \
              credentials are an error, and the challenge stays open. The browser remembers accepted ones until it quits. `vault_name` \
              names a vault entry of the challenging origin, in place of `username` and `password`.",
    effect: Acts, on: Tab, needs: ["debugger"], run: auth(AuthArgs),
};

fn same_origin(one: &str, other: &str) -> bool {
    Url::parse(one).is_ok_and(|one| Url::parse(other).is_ok_and(|other| one.origin() == other.origin()))
}

fn shown(url: &str) -> String {
    clip(&Mask::default().url(url), 500)
}

/// The challenge to answer next. The page's own site comes first, so that another cannot jump in for its credentials.
fn pending(tab: &Tab<'_>) -> Option<Held> {
    let (state, page) = (tab.state.debugger_slots.get::<Interception>(), tab.state.navigation.borrow().url.clone());
    let state = state.borrow();
    let challenges = state.held.iter().filter(|held| held.challenge.is_some());
    challenges.min_by_key(|held| (!same_origin(&held.request.url, &page), !held.is_document())).cloned()
}

/// What the capture knows of a challenge that went to the browser's prompt.
struct Missed {
    url: String,
    request_id: Option<String>,
    is_repeatable: bool,
    offer: String,
}

fn missed(tab: &Tab<'_>) -> Option<Missed> {
    let url = tab.state.debugger_slots.get::<Interception>().borrow().missed_challenge.clone()?;
    let traffic = tab.state.slots.get::<Traffic>();
    let traffic = traffic.borrow();
    let entries = traffic.of_this_page(tab.call);
    let entry = entries.iter().rfind(|entry| entry.exchange.kind == "Document");
    Some(Missed {
        url,
        request_id: entry.map(|entry| entry.exchange.id.clone()),
        is_repeatable: entry.is_none_or(|entry| entry.hop.method == "GET"),
        offer: entry.and_then(|entry| header(entry.received?, "www-authenticate")).unwrap_or_default().to_owned(),
    })
}

fn status(tab: &Tab<'_>) -> Value {
    let report = |id: Option<&String>, url: &str, scheme: &str, realm: &str| {
        let (scheme, realm) = (clip(&scheme.to_lowercase(), 20), clip(realm, 200));
        json!({"tabId": tab.id, "pending": true, "request_id": id, "url": shown(url), "scheme": scheme, "realm": realm})
    };
    if let Some(Held { request, challenge: Some(challenge), .. }) = pending(tab) {
        return report(Some(&request.id), &request.url, &challenge.scheme, &challenge.realm);
    }
    let Some(Missed { url, request_id, offer, .. }) = missed(tab) else {
        return json!({"tabId": tab.id, "pending": false});
    };
    let realm = offer.split_once("realm=").map_or("", |(_, rest)| match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next().unwrap_or_default(),
        None => rest.split(',').next().unwrap_or_default(),
    });
    report(request_id.as_ref(), &url, offer.split(' ').next().unwrap_or_default(), realm)
}

/// The challenge to answer. One that went to the browser's prompt is brought back by loading its page again.
async fn catch(tab: &Tab<'_>) -> Result<Held> {
    let Some(Missed { url, is_repeatable, .. }) = missed(tab) else {
        let came = tab.browser.within(EXPECTED_MS, tab.state.changed.until(|| pending(tab))).await;
        let none = "No request is waiting for credentials. Challenges are caught from now on: load the page again, then answer.";
        return came.ok_or_else(|| Error::refused(none));
    };
    if !is_repeatable {
        refuse!(
            "That challenge came from a POST, which is not sent again. Challenges are caught from now on: repeat it, then answer."
        );
    }
    let mark = tab.mark();
    tab.browser.call("tabs.reload", json!([tab.id])).await?;
    let is_over = || tab.has_navigated(&mark) && !tab.state.navigation.borrow().is_pending();
    let outcome = || pending(tab).map(Some).or_else(|| (is_over() || tab.obstacle().is_some()).then_some(None));
    match tab.browser.within(SERVER_MS, tab.state.changed.until(outcome)).await.flatten() {
        Some(held) if same_origin(&held.request.url, &url) => Ok(held),
        Some(held) => {
            refuse!("Now another site asks, {}, so it was not answered.", quote(&shown(&held.request.url), 200))
        }
        None => refuse!("The page was requested again, and did not ask for credentials. Take a snapshot."),
    }
}

/// Whether the server took the credentials, once that is known.
fn verdict(tab: &Tab<'_>, asked: &Held) -> Option<Result<()>> {
    let failure = |why: &str| Some(Err(Error::refused(why)));
    let is_asked_again = |held: &Held| held.request.id == asked.request.id && held.challenge.is_some();
    if tab.state.debugger_slots.get::<Interception>().borrow().held.iter().any(is_asked_again) {
        return failure("The server rejected those credentials and asks again. Use provide with others, or cancel.");
    }
    let traffic = tab.state.slots.get::<Traffic>();
    let traffic = traffic.borrow();
    let hop = traffic.exchange(&asked.network_id)?.hops.iter().rfind(|hop| hop.url == asked.request.url)?;
    match (hop.response.as_ref().map(|response| response.status), &hop.error) {
        (Some(status @ (401 | 403 | 407)), _) => {
            failure(&format!("The server refused those credentials with HTTP status {status}."))
        }
        (Some(_), _) => Some(Ok(())),
        (None, Some(error)) => failure(&format!("The credentials were sent, but the request failed: {error}.")),
        (None, None) => None,
    }
}

/// Gives one answer to every request that `which` picks.
async fn answer(tab: &Tab<'_>, response: &Value, which: impl FnMut(&Held) -> bool) -> Result<()> {
    let taken = tab.state.debugger_slots.get::<Interception>().borrow_mut().take(&tab.state, which);
    let answers = taken.iter().map(|held| fetch::resolve(tab, held, answer_challenge(&held.request, response.clone())));
    join_all(answers).await.into_iter().collect()
}

enum Credentials {
    Inline(String, String),
    Vault(String),
}

async fn from_vault(tab: &Tab<'_>, asked: &Held, name: &str) -> Result<(String, String)> {
    let origin = origin_of(&asked.request.url)?;
    if !asked.challenge.as_ref().is_some_and(|challenge| same_origin(&challenge.origin, &origin)) {
        refuse!("It is a proxy that asks, so the credentials of {origin} were not sent.");
    }
    let entries = Vault::of(&tab.call.engine).entries().await?;
    let entry = Entry::pick(&entries, &origin, Some(name))?;
    vault::remember(tab, &entry.password).await?;
    Ok((entry.username.clone(), entry.password.clone()))
}

async fn provide(tab: &Tab<'_>, credentials: Credentials) -> Result<Value> {
    let asked = catch(tab).await?;
    let ((username, password), via) = match credentials {
        Credentials::Inline(username, password) => ((username, password), "inline"),
        Credentials::Vault(name) => (from_vault(tab, &asked, name.trim()).await?, "vault"),
    };
    let response = json!({"response": "ProvideCredentials", "username": username, "password": password});
    answer(tab, &response, |held| held.request.id == asked.request.id).await?;
    let patience = Patience::new(tab.browser, SERVER_MS.min(tab.call.time_left().saturating_sub(2000)));
    loop {
        match verdict(tab, &asked) {
            Some(verdict) => break verdict?,
            None if tab.state.attached.get() && !tab.state.closed.get() && patience.pause().await => {}
            None => refuse!("The credentials were sent, but no answer to them was seen, so the outcome is unknown."),
        }
    }
    answer(tab, &response, |held| held.challenge == asked.challenge).await.ok();
    fetch::let_load(tab).await;
    Ok(json!({"tabId": tab.id, "authenticated": true, "url": shown(&asked.request.url), "via": via}))
}

async fn auth(call: &Call, args: AuthArgs) -> Result<Output> {
    let credentials = match (args.action, args.vault_name.filter(|name| !name.trim().is_empty())) {
        (AuthAction::Provide, Some(name)) => Some(Credentials::Vault(name)),
        (AuthAction::Provide, None) => {
            Some(Credentials::Inline(required(args.username, "username")?, required(args.password, "password")?))
        }
        _ => None,
    };
    let tab = debugged_tab(call).await?;
    let state = tab.state.debugger_slots.get::<Interception>();
    if !std::mem::replace(&mut state.borrow_mut().answers_challenges, true) {
        fetch::apply(&tab).await.inspect_err(|_| state.borrow_mut().answers_challenges = false)?;
    }
    Ok(Output::json(match credentials {
        Some(credentials) => provide(&tab, credentials).await?,
        None if args.action == AuthAction::Status => status(&tab),
        None => {
            let asked = catch(&tab).await?;
            state.borrow_mut().has_declined = true;
            answer(&tab, &json!({"response": "CancelAuth"}), |held| held.challenge == asked.challenge).await?;
            fetch::let_load(&tab).await;
            json!({"tabId": tab.id, "cancelled": true})
        }
    }))
}
