//! Showing work to a person: drawings over the page, captions, speech and recordings.

mod camera;
mod delivery;
pub mod labels;
mod offscreen;
mod overlay;
mod paint;
pub mod presentation;
mod record;
mod speak;

pub use camera::end_live_recordings;

use super::Family;

pub const FAMILY: Family = Family {
    title: "Media",
    tools: &[overlay::HIGHLIGHT, overlay::TRANSCRIPT, paint::PAINT, speak::SPEAK, record::RECORD],
    observers: &[&camera::Camera, &overlay::Captions, &presentation::Cursor],
};
