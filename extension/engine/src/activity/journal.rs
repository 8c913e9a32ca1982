//! The log in pages, so that a new entry rewrites few others and a new service worker reads none.

use super::{Entry, Outcome};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

pub const VERSION: u32 = 1;
pub const MAX_ENTRIES: usize = 5000;
const PAGE_ENTRIES: usize = 100;

/// A page, and a place in it.
pub type Ticket = (u64, usize);

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub version: u32,
    next: u64,
    /// Each page's number and count of entries.
    pages: Vec<(u64, usize)>,
}

enum Page {
    Unread(usize),
    Read(Vec<Entry>),
}

impl Page {
    fn len(&self) -> usize {
        match self {
            Self::Unread(count) => *count,
            Self::Read(entries) => entries.len(),
        }
    }

    fn entries(&self) -> &[Entry] {
        if let Self::Read(entries) = self { entries } else { &[] }
    }
}

/// Pages that storage does not reflect yet.
#[derive(Default)]
pub struct Unsaved {
    pub changed: BTreeSet<u64>,
    pub dropped: BTreeSet<u64>,
}

#[derive(Default)]
pub struct Journal {
    pages: BTreeMap<u64, Page>,
    next: u64,
    /// The page that takes new entries. Each service worker begins its own.
    open: Option<u64>,
    pub unsaved: Unsaved,
}

impl Journal {
    pub fn from_index(index: Index) -> Self {
        let pages = index.pages.into_iter().map(|(number, count)| (number, Page::Unread(count))).collect();
        Self { pages, next: index.next, ..Self::default() }
    }

    pub fn index(&self) -> Index {
        let pages = self.pages.iter().map(|(number, page)| (*number, page.len())).collect();
        Index { version: VERSION, next: self.next, pages }
    }

    pub fn page(&self, number: u64) -> &[Entry] {
        self.pages.get(&number).map(Page::entries).unwrap_or_default()
    }

    pub fn append(&mut self, entry: Entry) -> Ticket {
        let number = self.open.filter(|open| self.page(*open).len() < PAGE_ENTRIES).unwrap_or_else(|| {
            self.prune();
            self.next += 1;
            self.next
        });
        self.open = Some(number);
        self.unsaved.changed.insert(number);
        let place = self.page(number).len();
        if let Page::Read(entries) = self.pages.entry(number).or_insert(Page::Read(Vec::new())) {
            entries.push(entry);
        }
        (number, place)
    }

    /// An entry that has been cleared or pruned stays gone.
    pub fn amend(&mut self, (number, place): Ticket, change: impl FnOnce(&mut Entry)) {
        if let Some(Page::Read(entries)) = self.pages.get_mut(&number) {
            entries.get_mut(place).map(change);
            self.unsaved.changed.insert(number);
        }
    }

    fn drop_oldest(&mut self) -> Option<usize> {
        let (number, page) = self.pages.pop_first()?;
        self.unsaved.changed.remove(&number);
        self.unsaved.dropped.insert(number);
        Some(page.len())
    }

    fn prune(&mut self) {
        let mut total: usize = self.pages.values().map(Page::len).sum();
        while self.pages.values().next().is_some_and(|oldest| total - oldest.len() >= MAX_ENTRIES) {
            total -= self.drop_oldest().unwrap_or_default();
        }
    }

    pub fn clear(&mut self) {
        while self.drop_oldest().is_some() {}
        self.open = None;
    }

    pub fn unread(&self) -> Vec<u64> {
        self.pages.iter().filter(|(_, page)| matches!(page, Page::Unread(_))).map(|(number, _)| *number).collect()
    }

    /// Takes a page that an earlier service worker wrote. What was running then never ended.
    pub fn read(&mut self, number: u64, mut entries: Vec<Entry>) {
        if let Some(page @ Page::Unread(_)) = self.pages.get_mut(&number) {
            let cut_short = entries.iter_mut().filter(|entry| entry.outcome == Outcome::Running);
            cut_short.for_each(|entry| entry.outcome = Outcome::Interrupted);
            *page = Page::Read(entries);
        }
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Entry> {
        self.pages.values().rev().flat_map(|page| page.entries().iter().rev()).take(MAX_ENTRIES)
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::presence::{Link, Who};

    pub fn entry(at: u64) -> Entry {
        let who = Who { name: "agent".into(), link: Link::Local, grant: None };
        let (action, origin, approval, step) = Default::default();
        Entry { at, who, tool: "click".into(), action, origin, outcome: Outcome::Running, approval, step }
    }

    #[test]
    fn the_newest_entries_are_kept_through_any_restarts_and_storage_stays_bounded() {
        for seed in 0..4 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut journal, mut stored, mut written) = (Journal::default(), BTreeMap::new(), 0);
            for _ in 0..90 {
                for _ in 0..random.u64(0..250) {
                    written += 1;
                    journal.append(entry(written));
                }
                let Unsaved { changed, dropped } = std::mem::take(&mut journal.unsaved);
                stored.extend(changed.into_iter().map(|number| (number, journal.page(number).to_vec())));
                stored.retain(|number, _| !dropped.contains(number));
                assert!(stored.values().map(Vec::len).sum::<usize>() < MAX_ENTRIES + 2 * PAGE_ENTRIES);
                if random.bool() {
                    journal = Journal::from_index(journal.index());
                }
            }
            journal.unread().into_iter().for_each(|number| journal.read(number, stored[&number].clone()));
            let kept = journal.newest_first().map(|entry| entry.at);
            assert!(kept.eq((1..=written).rev().take(MAX_ENTRIES)), "seed {seed}");
        }
    }

    #[test]
    fn a_call_that_outlasts_a_clearing_changes_no_other_entry() {
        let mut journal = Journal::default();
        let ticket = journal.append(entry(1));
        journal.clear();
        journal.append(entry(2));
        journal.amend(ticket, |entry| entry.outcome = Outcome::Done);
        assert_eq!(journal.newest_first().collect::<Vec<_>>(), [&entry(2)]);
    }
}
