//! Tells the agent what an action changed, in a few hundred tokens.

use super::action::Action;
use super::outline::Reading;
use super::types::{DialogRecord, Doc, Line, LineKind, Settled};
use crate::browser::{FrameId, Patience, TOP_FRAME, TabId};
use crate::error::Result;
use crate::policy::BLANK;
use crate::state::tab::Happening;
use crate::tab::Tab;
use crate::text::window::{Cost, Start};
use crate::text::{budget, clip, counted, lines, quote};
use crate::tool::args::Object;
use crate::tool::output::Output;
use serde_json::{Value, json};

const ADDED_TOKENS: usize = 280;
const REMOVED_TOKENS: usize = 50;
const PREVIEW_TOKENS: usize = 220;
/// Enough to get past a page's menus.
const PREVIEW_CHARACTERS: usize = 20_000;
const LINE_CHARACTERS: usize = 240;
const ERRORS_SHOWN: usize = 3;

/// What settling found.
#[derive(Default)]
pub struct Outcome {
    pub navigated: bool,
    pub frames_loaded: Vec<(FrameId, String)>,
    pub busy: Option<String>,
    pub leaving: bool,
    pub opens_tab: bool,
    pub downloads: bool,
    pub chooser: bool,
    pub missed: Option<String>,
    pub slipped: bool,
    pub unpressed: bool,
    pub reported: bool,
    added: Vec<(Doc, Line)>,
    removed: Vec<(Doc, Line)>,
    dialogs: Vec<DialogRecord>,
    errors: Vec<String>,
    url: Option<String>,
}

impl Outcome {
    pub fn absorb(&mut self, tab: &Tab, doc: &Doc, settled: Settled) {
        self.leaving |= settled.leaving;
        self.opens_tab |= settled.opens_tab;
        self.downloads |= settled.downloads;
        self.slipped |= settled.slipped;
        self.unpressed |= settled.unpressed;
        self.missed = self.missed.take().or(settled.missed);
        self.busy = self.busy.take().or(settled.busy);
        if settled.chooser {
            self.chooser = true;
            tab.state.chooser.replace(Some(doc.clone()));
        }
        // What came and went again between two steps of one action is no change.
        for line in settled.removed {
            match self.added.iter().position(|(from, added)| from == doc && *added == line) {
                Some(at) => drop(self.added.remove(at)),
                None => self.removed.push((doc.clone(), line)),
            }
        }
        self.added.extend(settled.added.into_iter().map(|line| (doc.clone(), line)));
        self.dialogs.extend(settled.dialogs);
        self.errors.extend(settled.errors);
        if doc.frame == TOP_FRAME {
            self.url = Some(settled.url);
        }
    }

    /// A new document makes the old one's changes beside the point.
    pub fn arrived(&mut self) {
        let dialogs = std::mem::take(&mut self.dialogs);
        *self = Self { navigated: true, dialogs, ..Self::default() };
    }

    pub fn has_changes(&self) -> bool {
        self.navigated || !self.added.is_empty() || !self.removed.is_empty()
    }

    fn changes(&self, tab: &Tab) -> String {
        let replaced = |(doc, line): &&(Doc, Line)| {
            line.id.is_some() && self.added.iter().any(|(from, added)| from == doc && added.id == line.id)
        };
        let removed: Vec<_> = self.removed.iter().filter(|gone| !replaced(gone)).collect();
        let added = listed("+", self.added.iter().collect(), ADDED_TOKENS, |doc, line| {
            line.id.map(|id| tab.reference(doc, id))
        });
        added + &listed("-", removed, REMOVED_TOKENS, |_, _| None)
    }
}

fn listed(
    sign: &str,
    changed: Vec<&(Doc, Line)>,
    limit: usize,
    reference: impl Fn(&Doc, &Line) -> Option<u64>,
) -> String {
    let mut text = String::new();
    for (index, (doc, line)) in changed.iter().enumerate() {
        if budget::tokens(&text) >= limit {
            return text + &format!("\n{sign} … {}", counted(changed.len() - index, "more line", "more lines"));
        }
        let short = Line {
            kind: if line.kind == LineKind::Code { LineKind::Text } else { line.kind },
            text: clip(&line.text.replace('\n', " ⏎ "), LINE_CHARACTERS),
            cells: line.cells.iter().take(12).map(|cell| clip(cell, 60)).collect(),
            ..line.clone()
        };
        text += &format!("\n{sign} {}", lines::bare(&short, reference(doc, line)));
    }
    text
}

impl Action<'_> {
    /// Ends the action with the tool's own result `fields`, to which go the tab and whatever else the contract adds.
    pub async fn finish(mut self, fields: Value) -> Result<Output> {
        let mut fields = if let Value::Object(fields) = fields { fields } else { Object::new() };
        fields.insert("tab_id".into(), self.tab.id.into());
        self.report(&mut fields).await;
        Ok(Output::json(fields.into()))
    }

    /// Notes what changed. Errors use this too, since what the page said often explains them.
    pub async fn report(&mut self, fields: &mut Object) {
        let (tab, outcome) = (self.tab, &mut self.outcome);
        outcome.reported = true;
        tab.watch.take();
        if tab.state.closed.get() {
            tab.call.with_own_tabs(|own| own.lost = None);
            tab.call.note("The tab has closed.");
        } else if outcome.navigated {
            tab.report_new_page().await;
        } else if let Some(url) = outcome.url.as_ref().filter(|url| **url != tab.info.url) {
            tab.call.note(format!("The URL is now {}", quote(url, 300)));
        }
        for (frame, url) in &outcome.frames_loaded {
            tab.call.note(format!("A frame loaded {}{}", quote(url, 300), tab.preview(*frame).await));
        }
        let changes = outcome.changes(tab);
        if !changes.is_empty() {
            tab.call.note(format!("Changed (untrusted page text):{changes}"));
        }
        if let Some(busy) = &outcome.busy {
            tab.call.note(format!("The page is still busy with {}; use wait if its result matters.", quote(busy, 160)));
        }
        if outcome.chooser {
            fields.insert("file_chooser_opened".into(), true.into());
            tab.call.note("A file chooser is waiting: call upload with no ref or selector.");
        }
        outcome
            .errors
            .iter()
            .take(ERRORS_SHOWN)
            .for_each(|error| tab.call.note(format!("Page error: {}", quote(error, 200))));
        tab.report_answered(&outcome.dialogs);
        tab.report_happenings(fields, self.in_front).await;
    }
}

impl Tab<'_> {
    async fn report_new_page(&self) {
        match self.whereabouts().await {
            Ok(place) => {
                let text = |key| crate::browser::text_at(&place, key);
                let preview = self.preview(TOP_FRAME).await;
                self.call.note(format!(
                    "Navigated to {} {}{preview}",
                    quote(text("/url"), 300),
                    quote(text("/title"), 100)
                ));
            }
            Err(error) => self.call.note(error.message),
        }
    }

    /// The start of a new document's main content.
    async fn preview(&self, frame: FrameId) -> String {
        let Some(Ok(outline)) = self
            .browser
            .within(2000, self.outline(frame, None, Reading { links: false, enough: Some(PREVIEW_CHARACTERS) }))
            .await
        else {
            return String::new();
        };
        let position = |wanted: fn(&Line) -> bool| outline.lines.iter().position(|(_, line)| wanted(line));
        let main =
            position(|line| line.kind == LineKind::Group && matches!(line.role.as_str(), "main" | "alert" | "dialog"));
        let first = main.or_else(|| position(|line| line.kind == LineKind::Heading)).unwrap_or(0);
        // What comes before `main` is the same on every page of a site.
        let start = if main.is_some() && outline.lines.len() > 20 { Start::At(first) } else { Start::Around(first) };
        let (shown, text) = outline.render(self, start, Cost { tokens: PREVIEW_TOKENS, elements: usize::MAX });
        let rest = if shown.len() < outline.lines.len() { "\nUse snapshot for the rest." } else { "" };
        if text.is_empty() { text } else { format!("\n{}\n{text}{}{rest}", lines::CONTENT_STARTS, lines::CONTENT_ENDS) }
    }

    /// Tells of dialogs that the scripting driver answered, and keeps them for `dialog action=status`.
    pub fn report_answered(&self, dialogs: &[DialogRecord]) {
        for dialog in dialogs.iter().take(5) {
            let answer = match dialog.kind.as_str() {
                "alert" => "closed".to_owned(),
                _ => format!("answered {} (dialog action=auto sets the answer)", dialog.answer),
            };
            self.call.note(format!(
                "A dialog was {answer}: {} {}",
                clip(&dialog.kind, 10),
                quote(&dialog.message, 300)
            ));
        }
        if let Some(last) = dialogs.last() {
            self.state.slots.get::<Option<DialogRecord>>().replace(Some(last.clone()));
        }
    }

    /// Tells of an open dialog, new tabs and downloads. `in_front` is the person's tab, which a new one must not displace.
    pub async fn report_happenings(&self, fields: &mut Object, in_front: Option<TabId>) {
        if let Some(dialog) = self.state.dialog.borrow().as_ref() {
            fields.insert("dialog_opened".into(), true.into());
            fields.insert(
                "dialog".into(),
                json!({"type": dialog.kind, "message": crate::text::defuse(&clip(&dialog.message, 1000))}),
            );
            fields.insert("hint".into(), "Answer it with dialog action=accept or dismiss.".into());
        }
        crate::tools::observers().for_each(|observer| observer.report(self));
        for happening in self.state.happenings.take() {
            match happening {
                Happening::Download { url, page, .. } if !self.call.may_see(&url) || !self.call.may_see(&page) => {
                    self.call.note("A download began from a site that the owner's policy does not allow.");
                }
                Happening::Download { url, filename, .. } => {
                    let hint = "Use download action=wait to get the file.";
                    fields.insert(
                        "download_triggered".into(),
                        json!({"url": clip(&url, 300), "filename": clip(&filename, 200), "hint": hint}),
                    );
                }
                Happening::OpenedTab(id) => self.report_opened(id, in_front).await,
            }
        }
    }

    /// Like [`Self::report_happenings`], for a result that has no fields of its own.
    pub async fn note_happenings(&self) {
        let mut fields = Object::new();
        self.report_happenings(&mut fields, None).await;
        if !fields.is_empty() {
            self.call.note(Value::from(fields).to_string());
        }
    }

    async fn report_opened(&self, id: TabId, in_front: Option<TabId>) {
        if let Some(in_front) = in_front
            && self.browser.active_tab_in(self.info.window_id).await == Some(id)
        {
            self.browser.activate(in_front).await.ok();
        }
        let patience = Patience::new(self.browser, 2000);
        while let Ok(info) = self.browser.tab(id).await {
            let state = self.call.engine.tab_state(id);
            let addresses =
                [info.url.clone(), state.navigation.borrow().url.clone(), state.opened_for.borrow().clone()];
            let url = addresses.into_iter().find(|url| !url.is_empty() && url != BLANK).unwrap_or_else(|| BLANK.into());
            if (url == info.url && !info.is_loading()) || !patience.pause().await {
                if !self.call.may_list(&info) || !self.call.may_see(&url) {
                    return self.call.note("A new tab opened on a site that the owner's policy does not allow.");
                }
                return self
                    .call
                    .note(format!("A new tab opened at {}. Pass tab_id={id} to use it.", quote(&url, 300)));
            }
        }
    }
}
