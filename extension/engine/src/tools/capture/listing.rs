//! What the tools that list captured things share: bounded buffers, filters and the result's budget.

use crate::Engine;
use crate::text::budget;
use crate::tools::prelude::*;
use std::collections::VecDeque;

choice!(
    pub enum ViewAction {
        View = "view",
        Clear = "clear",
    }
);

/// Keeps the newest `MOST` items.
pub struct Ring<T, const MOST: usize> {
    pub items: VecDeque<T>,
    pub dropped: usize,
}

impl<T, const MOST: usize> Default for Ring<T, MOST> {
    fn default() -> Self {
        Self { items: VecDeque::new(), dropped: 0 }
    }
}

impl<T, const MOST: usize> Ring<T, MOST> {
    pub fn push(&mut self, item: T) {
        if self.items.len() >= MOST {
            self.items.pop_front();
            self.dropped += 1;
        }
        self.items.push_back(item);
    }
}

/// A case-blind substring; an absent one admits everything.
pub struct Filter(String);

impl Filter {
    pub fn new(given: Option<&str>) -> Self {
        Self(given.unwrap_or_default().trim().to_lowercase())
    }

    pub fn admits(&self, texts: &[&str]) -> bool {
        self.0.is_empty() || texts.iter().any(|text| text.to_lowercase().contains(&self.0))
    }
}

/// The newest of `rows` that fit one result, oldest first. A note tells of those left out, and of `dropped` ones.
pub fn newest(call: &Call, mut rows: Vec<Value>, most: usize, dropped: usize) -> Vec<Value> {
    let total = rows.len();
    rows.reverse();
    rows.truncate(most);
    rows.truncate(budget::items_that_fit(&rows, budget::PAGE_TOKENS));
    rows.reverse();
    if rows.len() < total {
        call.note(format!("These are the newest {} of {total}. Narrow them with `filter`.", rows.len()));
    }
    note_dropped(call, dropped);
    rows
}

pub fn note_dropped(call: &Call, dropped: usize) {
    if dropped > 0 {
        call.note(format!("The buffer was full, so the oldest {dropped} are no longer kept."));
    }
}

pub fn cleared() -> Output {
    Output::json(json!({"cleared": true}))
}

pub fn number_at(value: &Value, pointer: &str) -> Option<f64> {
    value.pointer(pointer).and_then(Value::as_f64)
}

pub fn items_at<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Whether a call may see what was captured of an address. `pages` are the documents that it came from.
pub fn is_open_to(call: &Call, url: &str, pages: &[&str]) -> bool {
    is_open_to_agents(&call.engine, url) && call.may_see(url) && pages.iter().all(|page| call.may_see(page))
}

/// Whether agents may see or alter traffic with this address: the relays' and extensions' is not theirs.
pub fn is_open_to_agents(engine: &Engine, url: &str) -> bool {
    match url.strip_prefix("ws") {
        Some(rest) => engine.check_document(&format!("http{rest}")).is_ok(),
        None => engine.check_document(url).is_ok(),
    }
}
