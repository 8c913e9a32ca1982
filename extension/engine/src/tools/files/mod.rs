//! The Files family.

use super::Family;

pub const FAMILY: Family = Family { title: "Files", tools: &[], observers: &[] };
