//! The owner's Stop, and the badge on the toolbar icon.

use crate::error::{Error, Result};
use crate::page::messages;
use crate::sync::Signal;
use crate::{Engine, approval, tools};
use futures::future::{Either, join_all, select};
use serde_json::{Value, json};
use std::cell::Cell;
use std::{pin::pin, rc::Rc};

/// The name of the keyboard shortcut in the manifest.
pub const COMMAND: &str = "stop-agents";
/// A page that hangs must not keep the owner waiting for the answer to Stop.
const WIND_DOWN_MS: u64 = 3000;

/// Counted, so that a call ends even if Resume comes before it next runs.
#[derive(Default)]
pub struct Stops {
    count: Cell<u64>,
    signal: Signal,
}

fn refusal() -> Error {
    Error::refused("The person has stopped all agents. Ask them to press Resume in the extension's popup.")
}

impl Engine {
    pub(crate) fn check_not_stopped(&self) -> Result<()> {
        if self.stopped.get() { Err(refusal()) } else { Ok(()) }
    }

    /// Drops `work` the moment that the owner presses Stop, and never begins it while they have.
    pub(crate) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.check_not_stopped()?;
        let (stops, before) = (&self.stops, self.stops.count.get());
        let stopped = stops.signal.until(|| (stops.count.get() != before).then_some(()));
        match select(pin!(stopped), pin!(work)).await {
            Either::Left(_) => {
                Err(refusal().reword(|why| format!("{why}. What this call had begun may have happened.")))
            }
            Either::Right((done, _)) => Ok(done),
        }
    }

    /// Takes effect before it returns. The future finishes letting go of the browser.
    pub(crate) fn stop(self: &Rc<Self>) -> impl Future<Output = ()> + use<> {
        self.stopped.set(true);
        self.stops.count.set(self.stops.count.get() + 1);
        self.stops.signal.raise();
        self.tab_states().into_iter().for_each(|tab| self.let_go(tab));
        self.refresh_badge();
        let engine = self.clone();
        async move {
            let families = join_all(tools::observers().map(|observer| observer.stopped(&engine)));
            let wind_down = futures::future::join(engine.let_go_of_strays(), families);
            futures::join!(engine.save(), engine.browser.within(WIND_DOWN_MS, wind_down));
        }
    }

    /// What an earlier service worker attached or instrumented stays so, though this one knows nothing of it.
    async fn let_go_of_strays(&self) {
        let browser = &self.browser;
        for tab in browser.call("tabs.query", json!([{}])).await.unwrap_or_default().as_array().into_iter().flatten() {
            if let Some(id) = tab.get("id").and_then(Value::as_i64) {
                let own = browser.clone();
                browser.spawn(async move { messages::release(&own, id).await });
            }
        }
        let targets = browser.call("debugger.getTargets", json!([])).await.unwrap_or_default();
        let attached = targets.as_array().into_iter().flatten().filter(|it| it.get("attached") == Some(&true.into()));
        let tabs = attached.filter_map(|target| target.get("tabId")?.as_i64());
        join_all(tabs.map(|id| browser.call("debugger.detach", json!([{"tabId": id}])))).await;
    }

    /// The person lets agents work again.
    pub async fn resume(&self) {
        self.stopped.set(false);
        self.refresh_badge();
        self.save().await;
    }

    pub(crate) fn refresh_badge(&self) {
        self.browser.spawn(self.draw_badge());
    }

    pub(crate) fn draw_badge(&self) -> impl Future<Output = ()> + use<> {
        let (text, colour) = match approval::count(self) {
            _ if self.stopped.get() => ("OFF".to_owned(), "#b3261e"),
            0 => (String::new(), "#f5b73d"),
            waiting => (waiting.to_string(), "#f5b73d"),
        };
        let browser = self.browser.clone();
        async move {
            let text = browser.call("action.setBadgeText", json!([{"text": text}]));
            let colour = browser.call("action.setBadgeBackgroundColor", json!([{"color": colour}]));
            let (_, _) = futures::join!(text, colour);
        }
    }
}
