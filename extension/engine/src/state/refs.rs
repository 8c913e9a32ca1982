//! The table from refs to elements. A number is never given twice.

use crate::browser::TabId;
use crate::error::{Error, Kind, Result, refuse};
use crate::page::types::{Doc, ElementId};
use crate::text::clip;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Past either, the documents used longest ago lose their refs.
const MAX_DOCUMENTS: usize = 300;
const MAX_REFS: usize = 100_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct DocumentRefs {
    tab: TabId,
    doc: Doc,
    numbers: BTreeMap<ElementId, u64>,
}

#[derive(Default)]
pub struct Refs {
    /// The highest number given so far.
    pub last: u64,
    /// The most recently used last. A document that was left stays, since going back may revive it.
    documents: Vec<DocumentRefs>,
    unsaved: BTreeSet<String>,
}

/// The number in `e12`, `@e12`, `ref=e12` or `[ref=e12]`.
pub fn number_in(text: &str) -> Option<u64> {
    let digits = text.trim().trim_matches(['[', ']', '@']).trim_start_matches("ref=").strip_prefix('e')?;
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

impl Refs {
    pub fn restored(last: u64, documents: Vec<DocumentRefs>) -> Self {
        Self { last, documents, unsaved: BTreeSet::new() }
    }

    pub fn number(&mut self, tab: TabId, doc: &Doc, id: ElementId) -> u64 {
        let known = self.documents.iter().rposition(|known| known.doc == *doc).map(|at| self.documents.remove(at));
        let mut document = known.unwrap_or_else(|| DocumentRefs { tab, doc: doc.clone(), numbers: BTreeMap::new() });
        let number = *document.numbers.entry(id).or_insert_with(|| {
            self.unsaved.insert(doc.token.clone());
            self.last += 1;
            self.last
        });
        self.documents.push(document);
        number
    }

    pub fn resolve(&self, text: &str) -> Result<(TabId, Doc, ElementId)> {
        let Some(number) = number_in(text) else {
            refuse!("Invalid ref: {}. A ref looks like e12; pass CSS as `selector`.", clip(text, 60));
        };
        let found = self.documents.iter().rev().find_map(|document| {
            let (id, _) = document.numbers.iter().find(|(_, given)| **given == number)?;
            Some((document.tab, document.doc.clone(), *id))
        });
        found.ok_or_else(|| {
            let why = if number > self.last { "" } else { " (it is stale: its page is gone)" };
            Error::new(Kind::Stale, format!("Ref e{number} not found - run snapshot again{why}."))
        })
    }

    pub fn tab_closed(&mut self, tab: TabId) {
        self.unsaved.extend(self.documents.extract_if(.., |document| document.tab == tab).map(|gone| gone.doc.token));
    }

    /// Applies the limits, and gives what storage lacks: each document's token, with nothing if it is to be erased.
    pub fn take_unsaved(&mut self) -> Vec<(String, Option<DocumentRefs>)> {
        let total = |documents: &[DocumentRefs]| documents.iter().map(|document| document.numbers.len()).sum::<usize>();
        while self.documents.len() > MAX_DOCUMENTS || (self.documents.len() > 1 && total(&self.documents) > MAX_REFS) {
            self.unsaved.insert(self.documents.remove(0).doc.token);
        }
        let record = |token: &str| self.documents.iter().find(|document| document.doc.token == token).cloned();
        std::mem::take(&mut self.unsaved).into_iter().map(|token| (token.clone(), record(&token))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    #[test]
    fn reads_refs_as_models_write_them() {
        for text in ["e12", "@e12", " e12 ", "[ref=e12]", "ref=e12"] {
            assert_eq!(number_in(text), Some(12));
        }
        for text in ["12", "e", "e-1", "e+1", "em", "#e12"] {
            assert_eq!(number_in(text), None);
        }
    }

    #[test]
    fn a_ref_never_comes_to_mean_another_element() {
        let mut random = fastrand::Rng::with_seed(4);
        let (mut refs, mut meanings) = (Refs::default(), HashMap::new());
        for _ in 0..5000 {
            let page = random.i64(0..400);
            let element = (page % 7, Doc { frame: 0, token: page.to_string() }, random.u64(..5));
            let number = refs.number(element.0, &element.1, element.2);
            assert_eq!(meanings.entry(number).or_insert_with(|| element.clone()), &element);
            assert_eq!(refs.resolve(&format!("e{number}")).unwrap(), element);
            if random.u32(..900) == 0 {
                refs.tab_closed(element.0);
                assert_eq!(refs.resolve(&format!("e{number}")).unwrap_err().kind, Kind::Stale);
            }
            refs.take_unsaved();
            assert!(refs.documents.len() <= MAX_DOCUMENTS);
        }
    }
}
