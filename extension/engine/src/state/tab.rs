//! What is known about one tab.

use super::navigation::Navigation;
use super::requests::Requests;
use super::slots::Slots;
use crate::browser::{FrameId, TabId};
use crate::page::types::{DialogAnswers, Doc, Point};
use crate::sync::{Queue, Signal};
use crate::text::quote;
use std::cell::{Cell, RefCell};
use std::{collections::BTreeSet, rc::Rc};

#[derive(Clone, Debug)]
pub struct Dialog {
    pub kind: String,
    pub message: String,
    pub default_prompt: String,
    /// It is from a frame outside the owner's policy, so its text is not kept and it can only be dismissed.
    pub is_barred: bool,
}

impl Dialog {
    pub fn hint(&self) -> String {
        if self.kind == "beforeunload" {
            return "The page asks whether to leave and lose unsaved changes. Use dialog action=accept to leave, or dismiss.".into();
        }
        format!(
            "A dialog is open: {} {}. Answer it with dialog action=accept or dismiss.",
            self.kind,
            quote(&self.message, 500)
        )
    }
}

/// Something that a page set off outside itself.
#[derive(Clone, Debug)]
pub enum Happening {
    OpenedTab(TabId),
    Download { url: String, filename: String, page: String },
}

/// The documents that an action is watching.
#[derive(Clone, Default)]
pub struct Watch {
    pub number: u64,
    pub frames: BTreeSet<FrameId>,
}

#[derive(Default)]
pub struct TabState {
    pub id: TabId,
    pub queue: Rc<Queue>,
    /// Keeps two calls from attaching the debugger at once.
    pub attaching: Rc<Queue>,
    /// Raised by every event of this tab.
    pub changed: Signal,
    pub last_used: Cell<u64>,
    /// The key of the caller that last used the tab, until the tab falls idle.
    pub driven_by: RefCell<Option<String>>,
    /// The last that acted, and so owns what the tab downloads. Reading a tab claims nothing.
    pub acted_by: RefCell<Option<String>>,
    pub attached: Cell<bool>,
    /// Whether the scripting driver has the tab, so that each new document is instrumented.
    pub instrumented: Cell<bool>,
    pub closed: Cell<bool>,
    pub crashed: Cell<bool>,
    pub unresponsive: Cell<bool>,
    pub dialog: RefCell<Option<Dialog>>,
    pub answers: RefCell<DialogAnswers>,
    /// The watch of an action that a dialog interrupted, for the answer to take up.
    pub interrupted: RefCell<Option<Watch>>,
    /// Why the page's load cannot go on until the agent steps in, and how to.
    pub held_up: RefCell<Option<String>>,
    pub navigation: RefCell<Navigation>,
    /// Where `navigate` is taking the tab. Firefox may tell of a download before the navigation that began it.
    pub asked_for: RefCell<String>,
    /// The address that a page opened this tab for. Firefox shows a finished blank page on the way there.
    pub opened_for: RefCell<String>,
    pub requests: RefCell<Requests>,
    /// How many actions and navigations are under way.
    pub acting: Cell<u32>,
    /// Not yet reported.
    pub happenings: RefCell<Vec<Happening>>,
    /// The document whose file chooser is waiting for `upload`.
    pub chooser: RefCell<Option<Doc>>,
    pub pointer: Cell<Option<Point>>,
    /// Image pixels per CSS pixel in the last screenshot of the viewport, where that had to shrink.
    pub image_scale: Cell<Option<f64>>,
    /// Where that screenshot began, if a zoomed page showed only a part of its viewport.
    pub image_corner: Cell<Point>,
    /// What a detach would undo, such as "emulation". A tab that holds anything stays attached.
    pub holds: RefCell<BTreeSet<String>>,
    /// What a detach did undo, until a result has said so.
    pub lost: RefCell<BTreeSet<String>>,
    /// State that lasts as long as the tab.
    pub slots: Slots,
    /// State that ends when the debugger detaches.
    pub debugger_slots: Slots,
}

impl TabState {
    pub fn happened(&self, happening: Happening) {
        const MAX_UNREPORTED: usize = 10;
        let mut happenings = self.happenings.borrow_mut();
        if happenings.len() < MAX_UNREPORTED {
            happenings.push(happening);
        }
        self.changed.raise();
    }

    pub fn has_download(&self) -> bool {
        self.happenings.borrow().iter().any(|happening| matches!(happening, Happening::Download { .. }))
    }

    pub fn has_opened_tab(&self) -> bool {
        self.happenings.borrow().iter().any(|happening| matches!(happening, Happening::OpenedTab(_)))
    }
}
