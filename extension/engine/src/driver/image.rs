//! The limits that clients put on images.

use base64::{Engine as _, engine::general_purpose::STANDARD};

pub const MAX_SIDE: f64 = 2000.0;
/// Leaves room for the rest of a 1 MB result.
pub const MAX_BASE64: usize = 950_000;

/// Reads the size from a JPEG's frame header.
pub fn jpeg_size(base64: &str) -> Option<(u16, u16)> {
    let bytes = STANDARD.decode(base64.get(..base64.len().min(1 << 16))?).ok()?;
    let number = |at: usize| Some(u16::from_be_bytes([*bytes.get(at)?, *bytes.get(at + 1)?]));
    let mut at = 2;
    while !(0xFFC0..=0xFFC2).contains(&number(at)?) {
        at += 2 + usize::from(number(at + 2)?);
    }
    Some((number(at + 7)?, number(at + 5)?))
}
