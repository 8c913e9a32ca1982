//! The Media family.

use super::Family;

pub const FAMILY: Family = Family { title: "Media", tools: &[], observers: &[] };
