//! The DevTools family.

use super::Family;

pub const FAMILY: Family = Family { title: "DevTools", tools: &[], observers: &[] };
