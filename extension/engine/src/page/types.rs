//! The shapes that the page script sends and takes. `extension/page/src/protocol.ts` documents them.

use crate::browser::FrameId;
use serde::{Deserialize, Serialize};

pub type ElementId = u64;

/// One document in one frame. A navigation makes a new one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doc {
    pub frame: FrameId,
    pub token: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    #[serde(default)]
    pub x: f64,
    #[serde(default)]
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LineKind {
    #[default]
    Text,
    Heading,
    Item,
    Row,
    Code,
    Group,
    Control,
    Frame,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Line {
    pub kind: LineKind,
    pub depth: usize,
    pub text: String,
    pub level: usize,
    pub cells: Vec<String>,
    pub role: String,
    pub id: Option<ElementId>,
    pub states: Vec<String>,
    pub value: Option<String>,
    pub options: Vec<String>,
    pub href: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DialogAnswers {
    pub confirm: bool,
    pub prompt_text: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageState {
    pub url: String,
    pub ready_state: String,
    pub viewport: Rect,
    /// The part of the viewport that is on the screen, while the page is zoomed in on it.
    pub zoomed: Option<Rect>,
    pub content: Rect,
    pub pixel_ratio: f64,
    /// The HTTP status that the document came with, where the browser tells.
    pub status: Option<u16>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DialogRecord {
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    pub default_prompt: Option<String>,
    pub answer: serde_json::Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settled {
    pub busy: Option<String>,
    pub leaving: bool,
    pub opens_tab: bool,
    pub downloads: bool,
    pub chooser: bool,
    pub missed: Option<String>,
    pub slipped: bool,
    pub unpressed: bool,
    pub opens: Option<String>,
    pub added: Vec<Line>,
    pub removed: Vec<Line>,
    pub dialogs: Vec<DialogRecord>,
    pub errors: Vec<String>,
    pub url: String,
}
