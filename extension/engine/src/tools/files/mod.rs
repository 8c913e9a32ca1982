//! The Files family.

mod departure;
mod download;
pub mod gateway;
mod ownership;
mod pdf;
mod read;
pub mod store;
mod text;

use super::Family;

pub const FAMILY: Family = Family {
    title: "Files",
    tools: &[download::DOWNLOAD, pdf::PDF, read::FILE_READ],
    observers: &[&ownership::Watcher],
};
