//! The Control family.

use super::Family;

pub const FAMILY: Family = Family { title: "Control", tools: &[], observers: &[] };
