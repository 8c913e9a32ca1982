//! Whose download is whose. The browser's list of downloads names no tab, so a tab's claim is matched to it by URL.

use crate::Engine;
use crate::browser::{Area, TabId, text_at};
use crate::error::Result;
use crate::state::{records::Records, tab::TabState};
use crate::tools::Observer;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::rc::Rc;
use url::Url;

const KEY: &str = "downloads";
const MAX_CLAIMS: usize = 500;
/// How long a claim waits for the browser to list its download.
const MATCH_MS: u64 = 30_000;
/// Browsers cut long `data:` URLs.
const URL_CHARS: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    caller: String,
    pub tab: TabId,
    url: String,
    /// What the tab showed. The browser's record has no referrer if the page withheld it.
    #[serde(default)]
    pub page: String,
    pub at: u64,
    /// False for a link opened in a new tab, which may turn out to be a page.
    certain: bool,
    /// The debugger was on the tab, so the owner is known rather than inferred.
    #[serde(default)]
    pub witnessed: bool,
    /// The browser's id for the download, once it has listed it.
    pub id: Option<i64>,
    /// A result has given its file or its failure.
    pub reported: bool,
}

fn comparable(url: &str) -> String {
    url.chars().take_while(|letter| *letter != '#').take(URL_CHARS).collect()
}

impl Claim {
    fn on(tab: &TabState, url: &str, at: u64, certain: bool) -> Option<Self> {
        let caller = tab.acted_by.borrow().clone()?;
        let (url, page) = (comparable(url), comparable(&tab.navigation.borrow().page));
        let witnessed = tab.attached.get();
        Some(Self { caller, tab: tab.id, url, page, at, certain, witnessed, id: None, reported: false })
    }

    fn is_live(&self, now: u64) -> bool {
        self.id.is_some() || now.saturating_sub(self.at) < MATCH_MS
    }
}

/// Oldest first.
#[derive(Default, Serialize, Deserialize)]
struct Claims(Vec<Claim>);

impl Claims {
    fn add(&mut self, claim: Claim) {
        self.0.retain(|old| old.is_live(claim.at));
        self.0.drain(..self.0.len().saturating_sub(MAX_CLAIMS - 1));
        self.0.push(claim);
    }

    /// Gives a new download to the claim that has waited longest for its URL. A claim is good for one download.
    fn assign(&mut self, id: i64, urls: &[String], now: u64) -> bool {
        let open = self.0.iter_mut().filter(|claim| claim.id.is_none() && claim.is_live(now));
        let claim = open.filter(|claim| urls.contains(&claim.url)).min_by_key(|claim| !claim.certain);
        claim.map(|claim| (claim.id, claim.certain) = (Some(id), true)).is_some()
    }
}

/// A caller's downloads, newest first.
pub async fn of_caller(engine: &Engine, caller: &str) -> Result<Vec<Claim>> {
    let (Claims(claims), now) = (Records::of(engine).read(Area::Session, KEY).await?, engine.browser.now());
    Ok(claims.into_iter().rev().filter(|claim| claim.caller == caller && claim.certain && claim.is_live(now)).collect())
}

pub async fn mark_reported(engine: &Engine, id: i64) -> Result<()> {
    let mark = async |claims: &mut Claims| {
        claims.0.iter_mut().filter(|claim| claim.id == Some(id)).for_each(|claim| claim.reported = true);
        Ok(())
    };
    Records::of(engine).change(Area::Session, KEY, mark).await
}

/// Changes are made in the order of their events. One that fails leaves a download with no owner, which is safe.
fn record(engine: &Engine, change: impl AsyncFnOnce(&mut Claims) + 'static) {
    let records = Records::of(engine);
    engine.browser.spawn(async move {
        let change = async |claims: &mut Claims| {
            change(claims).await;
            Ok(())
        };
        records.change(Area::Session, KEY, change).await.ok();
    });
}

/// The tab that a download came from, if every tab on its site was last acted in by the same caller.
async fn only_possible_source(engine: &Engine, item: &Value) -> Option<Rc<TabState>> {
    let origin = |address: &str| Some(Url::parse(address).ok()?.origin());
    let url = text_at(item, "/url");
    let site = origin(if url.starts_with("blob:") { url } else { text_at(item, "/referrer") })?;
    let tabs = engine.browser.tabs(json!({})).await.ok()?;
    let on_site = tabs.iter().filter(|tab| origin(&tab.url).as_ref() == Some(&site));
    let on_site: Vec<_> = on_site.map(|tab| engine.known_tab(tab.id)).collect::<Option<_>>()?;
    // The debugger would have seen a download of its own tab.
    let latest = on_site.iter().filter(|tab| !tab.attached.get()).max_by_key(|tab| tab.last_used.get())?;
    on_site.iter().all(|tab| tab.acted_by == latest.acted_by).then(|| latest.clone())
}

pub struct Watcher;

impl Observer for Watcher {
    fn download_began(&self, engine: &Engine, tab: &TabState, url: &str) {
        if let Some(claim) = Claim::on(tab, url, engine.browser.now(), true) {
            record(engine, async |claims| claims.add(claim));
        }
    }

    fn browser_event(&self, engine: &Rc<Engine>, name: &str, args: &[Value]) {
        let Some(details) = args.first() else { return };
        let number = |key| details.get(key).and_then(Value::as_i64);
        match (name, number("id")) {
            ("downloads.onCreated", Some(id)) => {
                let (owner, item, now) = (engine.clone(), details.clone(), engine.browser.now());
                record(engine, async move |claims| {
                    let urls = ["/url", "/finalUrl"].map(|pointer| comparable(text_at(&item, pointer)));
                    if !claims.assign(id, &urls, now)
                        && let Some(tab) = only_possible_source(&owner, &item).await
                        && let Some(claim) = Claim::on(&tab, text_at(&item, "/url"), now, true)
                    {
                        claims.add(Claim { id: Some(id), ..claim });
                    }
                });
            }
            ("webNavigation.onCreatedNavigationTarget", _) => {
                let opener = number("sourceTabId").and_then(|id| engine.known_tab(id));
                let opener = opener.filter(|opener| opener.acting.get() > 0);
                let (url, now) = (text_at(details, "/url"), engine.browser.now());
                if let Some(claim) = opener.and_then(|opener| Claim::on(&opener, url, now, false)) {
                    record(engine, async |claims| claims.add(claim));
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(made: &[(&str, bool)]) -> Claims {
        let claim = |(caller, certain): &(&str, bool)| {
            let tab = TabState { acted_by: Some((*caller).to_owned()).into(), ..TabState::default() };
            Claim::on(&tab, "https://a.example/export#top", 1000, *certain).unwrap()
        };
        Claims(made.iter().map(claim).collect())
    }

    #[test]
    fn downloads_of_one_url_go_to_their_claims_in_order_and_no_further() {
        let (mut claims, url) =
            (claims(&[("guess", false), ("a", true), ("b", true)]), ["https://a.example/export".into()]);
        assert_eq!([1, 2, 3, 4].map(|id| claims.assign(id, &url, 1001)), [true, true, true, false]);
        assert_eq!(claims.0.iter().map(|claim| claim.id).collect::<Vec<_>>(), [Some(3), Some(1), Some(2)]);
    }

    #[test]
    fn a_claim_takes_no_later_or_other_download() {
        let mut claims = claims(&[("a", true)]);
        assert!(!claims.assign(1, &["https://a.example/other".into()], 1001));
        assert!(!claims.assign(2, &["https://a.example/export".into()], 1000 + MATCH_MS));
    }
}
