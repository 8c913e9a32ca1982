//! Who is connected, and which tabs they drive.

use crate::Engine;
use crate::browser::{TabId, text_at};
use crate::host::Caller;
use crate::text::clip;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Clients often leave without a word, so one that has been silent this long counts as gone.
const SILENCE_MS: u64 = 30 * 60_000;
const MAX_VISITORS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    Gateway,
    Local,
}

impl Link {
    pub fn title(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::Local => "local server",
        }
    }
}

/// A caller as the owner is told of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Who {
    /// What the client calls itself. Nothing vouches for it.
    pub name: String,
    pub link: Link,
    /// The id of the credential that the gateway checked.
    pub grant: Option<String>,
}

impl Who {
    pub fn of(engine: &Engine, caller: &Caller) -> Self {
        let name = caller.client_name.as_deref().map(str::trim).filter(|name| !name.is_empty());
        Self {
            name: clip(&crate::vault::scrub(engine, name.unwrap_or("Unnamed agent")), 60)
                .replace(char::is_control, " "),
            link: if caller.via_gateway { Link::Gateway } else { Link::Local },
            grant: Some(clip(&caller.grant.id, 60)).filter(|id| caller.via_gateway && !id.is_empty()),
        }
    }
}

#[derive(Clone)]
struct Visitor {
    key: String,
    who: Who,
    heard_at: u64,
}

/// In order of arrival.
#[derive(Default)]
struct Visitors(Vec<Visitor>);

pub fn heard(engine: &Engine, caller: &Caller) {
    let (slot, heard_at) = (engine.slots.get::<Visitors>(), engine.browser.now());
    let visitors = &mut slot.borrow_mut().0;
    if let Some(known) = visitors.iter_mut().find(|visitor| visitor.key == caller.key) {
        return known.heard_at = heard_at;
    }
    let stalest = visitors.iter().enumerate().min_by_key(|(_, visitor)| visitor.heard_at).map(|(at, _)| at);
    if let Some(at) = stalest.filter(|_| visitors.len() >= MAX_VISITORS) {
        visitors.remove(at);
    }
    visitors.push(Visitor { key: caller.key.clone(), who: Who::of(engine, caller), heard_at });
}

pub fn left(engine: &Engine, key: &str) {
    engine.slots.get::<Visitors>().borrow_mut().0.retain(|visitor| visitor.key != key);
}

async fn tab_view(engine: &Engine, id: TabId) -> Option<Value> {
    let tab = engine.browser.call("tabs.get", json!([id])).await.ok()?;
    let origin = crate::activity::origin_of(text_at(&tab, "/url"));
    Some(
        json!({"id": id, "windowId": tab.get("windowId"), "title": clip(text_at(&tab, "/title"), 120), "origin": origin}),
    )
}

/// For the popup.
pub async fn agents(engine: &Engine) -> Value {
    let (links, now) = (engine.links.borrow().clone(), engine.browser.now());
    let visitors = engine.slots.get::<Visitors>().borrow().0.clone();
    let mut agents = Vec::new();
    for Visitor { key, who, heard_at } in visitors {
        let driven = engine.tab_states().into_iter().filter(|tab| tab.driven_by.borrow().as_ref() == Some(&key));
        let tabs = futures::future::join_all(driven.map(|tab| tab_view(engine, tab.id))).await;
        let tabs: Vec<_> = tabs.into_iter().flatten().collect();
        let is_linked = if who.link == Link::Gateway { links.gateway_connected } else { links.local_connected };
        let idle_ms = now.saturating_sub(heard_at);
        if !tabs.is_empty() || (is_linked && idle_ms < SILENCE_MS) {
            let busy = engine.running.borrow().keys().any(|(caller, _)| *caller == key);
            agents.push(json!({"who": who, "busy": busy, "idleMs": idle_ms, "tabs": tabs}));
        }
    }
    agents.into()
}
