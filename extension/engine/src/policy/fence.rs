//! Keeps reading, input and pictures out of the frames of sites that are not allowed, and of all frames within those.

use crate::browser::{FrameId, FrameInfo, TOP_FRAME};
use crate::error::{Error, Kind, Result, refuse};
use crate::page::frames::FRAME_ANSWER_MS;
use crate::page::types::{Doc, Point};
use crate::tab::Tab;
use futures::future::join_all;
use serde_json::{Value, json};

const DRAWN_MS: u64 = 1000;

/// A frame, then those around it.
fn lineage(frames: &[FrameInfo], frame: FrameId) -> impl Iterator<Item = &FrameInfo> {
    let find = |id| frames.iter().find(|info| info.frame_id == id);
    let parent = move |info: &&FrameInfo| find(info.parent_frame_id).filter(|_| info.frame_id != TOP_FRAME);
    std::iter::successors(find(frame), parent).take(frames.len())
}

impl Tab<'_> {
    pub fn is_barred(&self, frames: &[FrameInfo], frame: FrameId) -> bool {
        self.call.limits_sites() && lineage(frames, frame).any(|info| !self.call.may_see(&info.url))
    }

    async fn barred_frames(&self) -> Result<Vec<FrameInfo>> {
        let frames = if self.call.limits_sites() { self.browser.frames(self.id).await? } else { Vec::new() };
        Ok(frames.iter().filter(|info| self.is_barred(&frames, info.frame_id)).cloned().collect())
    }

    /// Comes before each request to a frame.
    pub async fn check_before_asking(&self, frame: FrameId) -> Result<()> {
        self.barred_frames().await?.iter().find(|info| info.frame_id == frame).map_or(Ok(()), |_| {
            Err(Error::new(Kind::Unscriptable, "That is on a site that the owner's policy does not allow."))
        })
    }

    /// The frame may have moved on since it was checked, and a blank one has the origin of whoever made it.
    pub fn check_answer_from(&self, origin: &str) -> Result<()> {
        if origin.starts_with("http") { self.call.check_frame(origin) } else { Ok(()) }
    }

    /// Real input goes to whichever frame lies under the pointer.
    pub async fn check_point(&self, point: Point) -> Result<()> {
        if self.barred_frames().await?.is_empty() {
            return Ok(());
        }
        let mut place = (TOP_FRAME, point);
        while let (doc, Some((id, inner))) = self.ask(place.0, "frameAt", json!(place.1)).await? {
            place = (self.frame_in(&doc, Some(id)).await?, inner);
        }
        Ok(())
    }

    /// Real keys go to whichever frame has the focus.
    pub async fn check_focus(&self) -> Result<()> {
        if self.barred_frames().await?.is_empty() { Ok(()) } else { self.focused().await.map(drop) }
    }

    /// For a film, whose pictures cannot be checked one by one, and a PDF, which may keep hidden text.
    pub async fn check_whole_page(&self) -> Result<()> {
        if !self.barred_frames().await?.is_empty() {
            refuse!(
                "This page has a frame of a site that the owner's policy does not allow, so it cannot be recorded or printed."
            );
        }
        Ok(())
    }

    /// Takes a picture with the barred frames left blank.
    pub async fn veiled<T>(&self, picture: impl Future<Output = Result<T>>) -> Result<T> {
        let (barred, mut veiled) = (self.barred_frames().await?, Vec::new());
        let taken = async {
            self.veil(&barred, &mut veiled).await?;
            picture.await
        }
        .await;
        let lifted =
            join_all(veiled.iter().map(|doc| self.ask_in_within::<bool>(FRAME_ANSWER_MS, doc, "unveil", json!({}))))
                .await;
        let taken = taken?;
        let is_new = |now: &FrameInfo| !barred.iter().any(|before| before.frame_id == now.frame_id);
        if lifted.iter().any(|held| *held != Ok(true)) || self.barred_frames().await?.iter().any(is_new) {
            refuse!("A frame that the owner's policy does not allow came into view meanwhile. Try again.");
        }
        if !barred.is_empty() {
            self.call.note("Frames of sites that the owner's policy does not allow are left blank.");
        }
        Ok(taken)
    }

    async fn veil(&self, barred: &[FrameInfo], veiled: &mut Vec<Doc>) -> Result<()> {
        if barred.is_empty() {
            return Ok(());
        }
        self.check_before_asking(TOP_FRAME).await?;
        let open = self.frames().await?;
        for parent in open.iter().filter(|open| barred.iter().any(|info| info.parent_frame_id == open.frame_id)) {
            let keep: Vec<_> = self.children(&open, parent.frame_id).await?.iter().map(|child| child.element).collect();
            veiled.push(self.ask::<Value>(parent.frame_id, "veil", json!({"keep": keep})).await?.0);
        }
        let drawn = join_all(veiled.iter().map(|doc| self.ask_in::<()>(doc, "drawn", json!({}))));
        self.browser.within(DRAWN_MS, drawn).await;
        Ok(())
    }
}
