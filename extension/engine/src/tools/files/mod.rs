//! The Files family.

pub mod store;

use super::Family;

pub const FAMILY: Family = Family { title: "Files", tools: &[], observers: &[] };
