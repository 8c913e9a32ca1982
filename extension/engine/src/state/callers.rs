//! Each caller's tabs.

use crate::browser::TabId;
use serde::{Deserialize, Serialize};

/// Clients often leave without ending their session, so the longest unheard are forgotten.
const MAX_CALLERS: usize = 500;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CallerTabs {
    key: String,
    /// Tabs that it opened or named, the latest last.
    used: Vec<TabId>,
    pub opened: Vec<TabId>,
    pub group: Option<i64>,
    /// Its current tab, when someone else closed that. Its next call must not land on another by surprise.
    pub lost: Option<TabId>,
}

impl CallerTabs {
    pub fn current(&self) -> Option<TabId> {
        self.used.last().copied()
    }

    pub fn make_current(&mut self, tab: TabId) {
        self.used.retain(|used| *used != tab);
        self.used.push(tab);
        self.lost = None;
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Callers(Vec<CallerTabs>);

impl Callers {
    pub fn with<T>(&mut self, key: &str, change: impl FnOnce(&mut CallerTabs) -> T) -> T {
        let known = self.0.iter().position(|caller| caller.key == key).map(|at| self.0.remove(at));
        let mut caller = known.unwrap_or_else(|| CallerTabs { key: key.to_owned(), ..CallerTabs::default() });
        let result = change(&mut caller);
        if self.0.len() >= MAX_CALLERS {
            self.0.remove(0);
        }
        self.0.push(caller);
        result
    }

    pub fn forget(&mut self, key: &str) {
        self.0.retain(|caller| caller.key != key);
    }

    pub fn tab_closed(&mut self, tab: TabId) {
        for caller in &mut self.0 {
            if caller.current() == Some(tab) {
                caller.lost = Some(tab);
            }
            caller.used.retain(|used| *used != tab);
            caller.opened.retain(|opened| *opened != tab);
        }
    }
}
