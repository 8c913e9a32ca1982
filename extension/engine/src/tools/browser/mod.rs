//! The Browser family.

use super::Family;

pub const FAMILY: Family = Family { title: "Browser", tools: &[], observers: &[] };
