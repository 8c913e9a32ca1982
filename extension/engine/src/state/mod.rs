//! What the engine remembers between calls.

pub mod callers;
pub mod navigation;
pub mod records;
pub mod refs;
pub mod requests;
pub mod saved;
pub mod slots;
pub mod tab;
