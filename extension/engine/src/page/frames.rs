//! Ties frame elements to the browser's frames, whatever their origin.

use super::types::{Doc, ElementId, Line, LineKind, PageState};
use crate::browser::{FrameId, FrameInfo, TOP_FRAME};
use crate::error::{Error, Kind, Result, refuse};
use crate::tab::Tab;
use futures::future::join_all;
use serde::Deserialize;
use serde_json::json;

/// A frame that hangs must not hold up the page around it.
pub const FRAME_ANSWER_MS: u64 = 2000;
/// Browsers allow more, but no page that a person can use comes near.
pub const MAX_DEPTH: usize = 12;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrameElement {
    id: ElementId,
    frame_id: Option<FrameId>,
    key: String,
    name: String,
    visible: bool,
}

#[derive(Clone, Debug)]
pub struct ChildFrame {
    pub frame: FrameId,
    /// The frame element, in the parent's document.
    pub parent: Doc,
    pub element: ElementId,
    pub name: String,
    pub visible: bool,
}

impl Tab<'_> {
    /// The frames that agents may use.
    pub async fn frames(&self) -> Result<Vec<FrameInfo>> {
        let frames = self.browser.frames(self.id).await?;
        let is_open = |frame: &&FrameInfo| {
            self.call.engine.check_document(&frame.url).is_ok() && !self.is_barred(&frames, frame.frame_id)
        };
        Ok(frames.iter().filter(is_open).cloned().collect())
    }

    pub async fn children(&self, frames: &[FrameInfo], parent: FrameId) -> Result<Vec<ChildFrame>> {
        let inside = |frame: &&FrameInfo| frame.parent_frame_id == parent && frame.frame_id != TOP_FRAME;
        let candidates: Vec<_> = frames.iter().filter(inside).map(|frame| frame.frame_id).collect();
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let (doc, elements): (_, Vec<FrameElement>) = self.ask(parent, "childFrames", json!({})).await?;
        let keys = async |frame: FrameId| {
            let keys =
                self.browser.within(FRAME_ANSWER_MS, self.ask::<Vec<String>>(frame, "frameKeys", json!({}))).await;
            (frame, keys.and_then(Result::ok).map(|(_, keys)| keys).unwrap_or_default())
        };
        let by_key = if elements.iter().all(|element| element.frame_id.is_some()) {
            Vec::new()
        } else {
            join_all(candidates.iter().copied().map(keys)).await
        };
        let children = elements.into_iter().filter_map(|element| {
            let keyed = || by_key.iter().find(|(_, keys)| keys.contains(&element.key)).map(|(frame, _)| *frame);
            let frame = element.frame_id.or_else(keyed).filter(|frame| candidates.contains(frame))?;
            Some(ChildFrame {
                frame,
                parent: doc.clone(),
                element: element.id,
                name: element.name,
                visible: element.visible,
            })
        });
        Ok(children.collect())
    }

    /// The frame that a frame element holds.
    pub async fn frame_in(&self, doc: &Doc, element: Option<ElementId>) -> Result<FrameId> {
        let children = self.children(&self.frames().await?, doc.frame).await?;
        let child = children.into_iter().find(|child| Some(child.element) == element);
        child
            .map(|child| child.frame)
            .ok_or_else(|| Error::refused("That is inside a frame which agents cannot use, or which does not answer."))
    }

    /// The frame elements around a frame, innermost first.
    pub async fn ancestry(&self, mut frame: FrameId) -> Result<Vec<ChildFrame>> {
        let mut around = Vec::new();
        let frames = if frame == TOP_FRAME { Vec::new() } else { self.frames().await? };
        while frame != TOP_FRAME {
            let gone = || Error::new(Kind::Stale, "The frame that held the element is gone.");
            let parent = frames.iter().find(|info| info.frame_id == frame).ok_or_else(gone)?.parent_frame_id;
            let child = self.children(&frames, parent).await?.into_iter().find(|child| child.frame == frame);
            around.push(
                child.ok_or_else(|| Error::new(Kind::NotReady, "The frame around the element cannot be located."))?,
            );
            frame = parent;
        }
        Ok(around)
    }

    /// The top frame and every visible frame within it, outer ones first.
    pub async fn visible_frames(&self) -> Result<Vec<FrameId>> {
        let frames = self.frames().await?;
        let mut found = vec![TOP_FRAME];
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            let children = match parent {
                TOP_FRAME => self.children(&frames, parent).await?,
                _ => self
                    .browser
                    .within(FRAME_ANSWER_MS * 2, self.children(&frames, parent))
                    .await
                    .and_then(Result::ok)
                    .unwrap_or_default(),
            };
            found.extend(children.iter().filter(|child| child.visible).map(|child| child.frame));
            next += 1;
        }
        Ok(found)
    }

    /// Asks every visible frame. Only the top frame must answer.
    pub async fn ask_all<T: serde::de::DeserializeOwned>(
        &self,
        op: &str,
        args: serde_json::Value,
    ) -> Result<Vec<(Doc, T)>> {
        let ask = async |frame: FrameId| match frame {
            TOP_FRAME => self.ask(frame, op, args.clone()).await.map(Some),
            _ => Ok(self.browser.within(FRAME_ANSWER_MS, self.ask(frame, op, args.clone())).await.and_then(Result::ok)),
        };
        join_all(self.visible_frames().await?.into_iter().map(ask))
            .await
            .into_iter()
            .filter_map(Result::transpose)
            .collect()
    }

    /// The focused element, followed down through frames.
    pub async fn focused(&self) -> Result<(Doc, Line)> {
        let mut frame = TOP_FRAME;
        for _ in 0..MAX_DEPTH {
            let (doc, line): (_, Line) = self.ask(frame, "focused", json!({})).await?;
            if line.kind != LineKind::Frame {
                return Ok((doc, line));
            }
            frame = self.frame_in(&doc, line.id).await?;
        }
        refuse!("The focus is more than {MAX_DEPTH} frames deep.")
    }

    pub async fn page_state(&self, frame: FrameId) -> Result<(Doc, PageState)> {
        self.ask(frame, "state", json!({})).await
    }

    /// Reads a `frame_id` argument.
    pub async fn named_frame(&self, frame_id: Option<&str>) -> Result<FrameId> {
        let Some(name) = frame_id.map(str::trim).filter(|name| !name.is_empty()) else { return Ok(TOP_FRAME) };
        let frame =
            self.frames().await?.into_iter().map(|frame| frame.frame_id).find(|frame| frame.to_string() == name);
        frame.ok_or_else(|| {
            Error::refused(format!("This tab has no frame {}. Use frames to list them.", crate::text::quote(name, 60)))
        })
    }
}
