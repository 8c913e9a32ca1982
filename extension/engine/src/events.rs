//! Keeps the engine's picture of the tabs in step with the browser, and lets go of tabs that fall idle.

use crate::browser::{TOP_FRAME, TabId, text_at};
use crate::driver::cdp;
use crate::page::messages;
use crate::state::tab::{Happening, TabState};
use crate::{Engine, tools};
use serde_json::Value;
use std::rc::Rc;

/// Long enough for a model to think, short enough that the debugging banner does not linger.
const IDLE_MS: u64 = 5 * 60_000;
const SWEEP_MS: u64 = 20_000;

fn number_at(value: &Value, key: &str) -> Option<i64> {
    value.get(key).and_then(Value::as_i64)
}

impl Engine {
    /// Takes one of [`crate::host::EVENTS`] with its listener's arguments.
    pub fn on_event(self: &Rc<Self>, name: &str, args: Vec<Value>) {
        let arg = |index: usize| args.get(index).unwrap_or(&Value::Null);
        let tab_at = |key: &str| number_at(arg(0), key).and_then(|id| self.known_tab(id));
        crate::handoff::browser_event(self, name, &args);
        match name {
            "debugger.onEvent" => {
                if let Some(tab) = tab_at("tabId") {
                    let session = arg(0).get("sessionId").and_then(Value::as_str);
                    cdp::on_event(self, &tab, &cdp::Event { session, method: text_at(arg(1), ""), params: arg(2) });
                }
                return;
            }
            "debugger.onDetach" => {
                if let Some(tab) = tab_at("tabId") {
                    self.debugger_detached(&tab);
                }
                if text_at(arg(1), "") == "canceled_by_user" {
                    self.browser.spawn(self.stop());
                }
            }
            "commands.onCommand" if text_at(arg(0), "") == crate::stop::COMMAND => self.browser.spawn(self.stop()),
            "tabs.onRemoved" => arg(0).as_i64().into_iter().for_each(|id| self.tab_closed(id)),
            "tabs.onReplaced" => {
                arg(1).as_i64().zip(arg(0).as_i64()).into_iter().for_each(|(old, new)| self.tab_replaced(old, new))
            }
            "webNavigation.onCreatedNavigationTarget" => {
                let id = number_at(arg(0), "tabId");
                id.into_iter()
                    .for_each(|id| drop(self.tab_state(id).opened_for.replace(text_at(arg(0), "/url").into())));
                self.tab_opened(tab_at("sourceTabId"), id)
            }
            // The opener is also set on tabs that the person opens, so it counts only during an action.
            "tabs.onCreated" if !self.browser.offers("webNavigation.onCreatedNavigationTarget") => {
                self.tab_opened(
                    tab_at("openerTabId").filter(|opener| opener.acting.get() > 0),
                    number_at(arg(0), "id"),
                );
            }
            "downloads.onCreated" => self.download_began(arg(0)),
            _ => name.strip_prefix("webNavigation.").into_iter().for_each(|event| self.navigated(event, arg(0))),
        }
        tools::observers().for_each(|observer| observer.browser_event(self, name, &args));
    }

    fn navigated(self: &Rc<Self>, event: &str, details: &Value) {
        let (Some(id), Some(frame)) = (number_at(details, "tabId"), number_at(details, "frameId")) else { return };
        let (tab, url) = (self.tab_state(id), text_at(details, "/url"));
        if frame == TOP_FRAME {
            tab.navigation.borrow_mut().apply(event, url, text_at(details, "/error"));
            if event == "onCommitted" {
                tab.crashed.set(false);
                tab.unresponsive.set(false);
                tab.chooser.take();
            }
            tab.changed.raise();
        }
        let is_open = || self.check_document(url).is_ok() && crate::policy::is_open_to_drivers(self, &tab, url);
        if event == "onCommitted" && tab.instrumented.get() && !self.stopped.get() && is_open() {
            let browser = self.browser.clone();
            self.browser.spawn(async move { messages::instrument(&browser, &tab, frame).await });
        }
    }

    fn tab_opened(self: &Rc<Self>, opener: Option<Rc<TabState>>, id: Option<TabId>) {
        let (Some(opener), Some(id)) = (opener, id) else { return };
        let Some(caller) = opener.driven_by.borrow().clone() else { return };
        self.callers.borrow_mut().with(&caller, |own| {
            // What the person opens from a tab of their own stays theirs.
            if opener.acting.get() > 0 || own.opened.contains(&opener.id) {
                own.opened.push(id);
                opener.happened(Happening::OpenedTab(id));
            }
        });
    }

    /// Without the debugger a download names no tab, so it goes to the tab that is acting on the site it came from,
    /// unless that could be several callers.
    fn download_began(&self, item: &Value) {
        let url = text_at(item, "/url");
        let origin = |address: &str| url::Url::parse(address).ok().map(|url| url.origin());
        let sources = [origin(url), origin(text_at(item, "/referrer"))];
        let tabs = self.tab_states();
        let mut candidates = tabs.iter().filter(|tab| !tab.attached.get() && tab.acting.get() > 0).filter(|tab| {
            let pages = [origin(&tab.navigation.borrow().url), origin(&tab.asked_for.borrow())];
            url.starts_with("data:") || pages.iter().any(|page| page.is_some() && sources.contains(page))
        });
        if let Some(tab) = candidates.next()
            && candidates.all(|other| other.acted_by == tab.acted_by)
        {
            let filename = text_at(item, "/filename").rsplit(['/', '\\']).next().unwrap_or_default();
            self.download_from(tab, url, filename);
        }
    }

    pub(crate) fn download_from(&self, tab: &TabState, url: &str, filename: &str) {
        let page = tab.navigation.borrow().page.clone();
        tab.happened(Happening::Download { url: url.to_owned(), filename: filename.to_owned(), page });
        tools::observers().for_each(|observer| observer.download_began(self, tab, url));
    }

    /// Chromium gives a tab a new id when it discards it.
    pub(crate) fn tab_replaced(self: &Rc<Self>, old: TabId, new: TabId) {
        self.keep_sharing(old, new);
        self.callers.borrow_mut().tab_replaced(old, new);
        if let Some(tab) = self.known_tab(old) {
            self.debugger_detached(&tab);
            self.tab_state(new).lost.replace(tab.lost.take());
        }
        self.tab_closed(old);
    }

    pub(crate) fn tab_closed(&self, id: TabId) {
        if let Some(tab) = self.tabs.borrow_mut().remove(&id) {
            tab.closed.set(true);
            tab.changed.raise();
        }
        crate::approval::tab_closed(self, id);
        self.callers.borrow_mut().tab_closed(id);
        self.refs.borrow_mut().tab_closed(id);
        crate::vault::tab_gone(self, id);
    }

    pub(crate) fn debugger_detached(&self, tab: &TabState) {
        tab.attached.set(false);
        tab.dialog.take();
        tab.held_up.take();
        tab.requests.borrow_mut().clear();
        tab.debugger_slots.clear();
        tab.lost.borrow_mut().extend(tab.holds.take());
        tab.changed.raise();
    }

    /// Gives a tab back to the person.
    pub(crate) fn let_go(self: &Rc<Self>, tab: Rc<TabState>) {
        if tab.driven_by.take().is_none() {
            return;
        }
        tab.acted_by.take();
        tab.instrumented.set(false);
        tab.happenings.take();
        tab.changed.raise();
        let engine = self.clone();
        self.browser.spawn(async move {
            cdp::detach(&engine, &tab).await;
            messages::release(&engine.browser, tab.id).await;
        });
    }

    pub(crate) fn mark_driven(self: &Rc<Self>, tab: &TabState, caller: &str) {
        tab.driven_by.replace(Some(caller.to_owned()));
        tab.last_used.set(self.browser.now());
        if !self.sweeping.replace(true) {
            self.browser.spawn(self.clone().sweep());
        }
    }

    async fn sweep(self: Rc<Self>) {
        while self.tab_states().iter().any(|tab| tab.driven_by.borrow().is_some()) {
            self.browser.sleep(SWEEP_MS).await;
            for tab in self.tab_states() {
                let unused = self.browser.now().saturating_sub(tab.last_used.get()) >= IDLE_MS && tab.queue.is_idle();
                if unused && tab.holds.borrow().is_empty() && tab.dialog.borrow().is_none() {
                    self.let_go(tab);
                }
            }
        }
        self.sweeping.set(false);
    }
}
