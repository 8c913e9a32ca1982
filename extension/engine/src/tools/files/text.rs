//! Telling text from other bytes, and how much of either a result can hold.

use crate::text::budget::{self, PAGE_TOKENS};
use serde_json::Value;

/// More than a result can hold of any text.
pub const WINDOW_BYTES: u64 = 128 << 10;
/// What a text may cost once it is escaped as JSON.
const ESCAPED_TOKENS: usize = PAGE_TOKENS * 4 / 3;
/// Windows-1252 differs from Latin-1 only at 0x80 to 0x9F.
const WINDOWS_HIGH: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
    Windows1252,
}

impl Encoding {
    /// The encoding of a file that starts so, and the length of its byte-order mark. None unless it is text.
    pub fn of(head: &[u8], mime: &str) -> Option<(Self, usize)> {
        let (encoding, mark) = match head {
            [b'%', b'P', b'D', b'F', b'-', ..] => return None,
            [0xEF, 0xBB, 0xBF, ..] => (Self::Utf8, 3),
            [0xFF, 0xFE, ..] => (Self::Utf16Le, 2),
            [0xFE, 0xFF, ..] => (Self::Utf16Be, 2),
            _ => match str::from_utf8(head) {
                Ok(_) => (Self::Utf8, 0),
                Err(cut) if cut.error_len().is_none() && head.len() as u64 == WINDOW_BYTES => (Self::Utf8, 0),
                Err(_) if mime.starts_with("text/") => (Self::Windows1252, 0),
                Err(_) => return None,
            },
        };
        let is_binary = |letter: char| letter < ' ' && !matches!(letter, '\t' | '\n' | '\r' | '\x0c' | '\x1b');
        let has_binary = encoding.letters(head.get(mark..)?).iter().any(|(letter, _)| is_binary(*letter));
        (!has_binary).then_some((encoding, mark))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16Le => "utf-16le",
            Self::Utf16Be => "utf-16be",
            Self::Windows1252 => "windows-1252",
        }
    }

    /// Each character, with the number of bytes that it took.
    fn letters(self, bytes: &[u8]) -> Vec<(char, usize)> {
        let wide = |unit: fn([u8; 2]) -> u16| {
            let (pairs, odd) = bytes.as_chunks::<2>();
            let letters = char::decode_utf16(pairs.iter().copied().map(unit));
            let letters = letters.map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER));
            let rest = odd.iter().map(|_| (char::REPLACEMENT_CHARACTER, 1));
            letters.map(|letter| (letter, letter.len_utf16() * 2)).chain(rest).collect()
        };
        match self {
            Self::Utf8 => bytes
                .utf8_chunks()
                .flat_map(|chunk| {
                    let broken = Some((char::REPLACEMENT_CHARACTER, chunk.invalid().len())).filter(|(_, n)| *n > 0);
                    chunk.valid().chars().map(|letter| (letter, letter.len_utf8())).chain(broken)
                })
                .collect(),
            Self::Utf16Le => wide(u16::from_le_bytes),
            Self::Utf16Be => wide(u16::from_be_bytes),
            Self::Windows1252 => {
                let special = |byte: u8| WINDOWS_HIGH.chars().nth(byte.checked_sub(0x80)?.into());
                bytes.iter().map(|&byte| (special(byte).unwrap_or(byte.into()), 1)).collect()
            }
        }
    }

    /// As much of the text as a result holds, and the number of bytes that this is.
    pub fn page(self, bytes: &[u8], reaches_end: bool) -> (String, usize) {
        let mut letters = self.letters(bytes);
        if !reaches_end {
            // The window may have cut the last character, or both halves of a pair.
            letters.truncate(letters.len().saturating_sub(2));
        }
        let text: String = letters.iter().map(|(letter, _)| letter).collect();
        let mut limit = PAGE_TOKENS;
        while !fits(budget::page(&text, limit)) {
            limit /= 2;
        }
        let page = budget::page(&text, limit);
        (page.to_owned(), letters.iter().take(page.chars().count()).map(|(_, length)| length).sum())
    }
}

pub fn fits(text: &str) -> bool {
    text.len() as u64 <= WINDOW_BYTES && budget::tokens(&Value::from(text).to_string()) <= ESCAPED_TOKENS
}

/// A file's whole text, if it is text and fits in a result.
pub fn whole(bytes: &[u8], mime: &str) -> Option<String> {
    if bytes.len() as u64 > WINDOW_BYTES {
        return None;
    }
    let (encoding, mark) = Encoding::of(bytes, mime)?;
    let (text, length) = encoding.page(bytes.get(mark..)?, true);
    (mark + length == bytes.len()).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_text_as_programs_save_it() {
        for bytes in [
            "é €".as_bytes(),
            b"\xEF\xBB\xBF\xC3\xA9 \xE2\x82\xAC",
            b"\xFF\xFE\xE9\x00 \x00\xAC\x20",
            b"\xFE\xFF\x00\xE9\x00 \x20\xAC",
            b"\xE9 \x80",
        ] {
            assert_eq!(whole(bytes, "text/csv").as_deref(), Some("é €"));
        }
        assert_eq!(whole(b"", "").as_deref(), Some(""));
        for bytes in [&b"\xE9 \x80"[..], b"PK\x03\x04", b"%PDF-1.4"] {
            assert_eq!(whole(bytes, "application/octet-stream"), None);
        }
    }

    #[test]
    fn pages_join_up_to_the_whole_text() {
        let mut random = fastrand::Rng::with_seed(7);
        let text: String =
            (0..60_000).map(|_| random.choice(["word ", "\"", "\n", "é", "東", "😀"]).unwrap()).collect();
        let wide = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (encoding, bytes) in [(Encoding::Utf8, text.clone().into_bytes()), (Encoding::Utf16Le, wide)] {
            let (mut joined, mut at) = (String::new(), 0);
            while at < bytes.len() {
                let end = bytes.len().min(at + random.usize(10..60_000));
                let (page, length) = encoding.page(&bytes[at..end], end == bytes.len());
                assert!(length > 0 && fits(&page));
                joined += &page;
                at += length;
            }
            assert!(joined == text);
        }
    }
}
