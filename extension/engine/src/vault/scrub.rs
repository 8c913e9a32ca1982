//! Finds known secrets in text, however a page or a result has encoded them.
//!
//! Escapes can be mixed and nested at will, so the text is decoded and searched again. Base64 and hex cannot be told
//! from other text, so for those the secret is encoded instead.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE, HEXUPPER};
use std::ops::Range;

const HIDDEN: &str = "[hidden]";
/// A shorter secret would match everywhere.
const SHORTEST: usize = 4;
/// A shorter one is hidden only where it stands as a word, and a shorter beginning of one is left alone.
const DISTINCTIVE: usize = 8;

/// Given the text from some point on, how long the escape there is and what it stands for.
type Unescape = fn(&[u8]) -> Option<(usize, Vec<u8>)>;

/// A kind of escape, by the byte that begins it, and the kinds to look for beneath it.
struct Layer(u8, Unescape, &'static [Layer]);

const BACKSLASH: Layer = Layer(b'\\', backslash, &[]);
const PERCENT: Layer = Layer(b'%', percent, &[]);
const ENTITY: Layer = Layer(b'&', entity, &[]);
const LAYERS: &[Layer] = &[
    Layer(b'\\', backslash, &[Layer(b'\\', backslash, &[BACKSLASH, ENTITY]), PERCENT, ENTITY]),
    Layer(b'%', percent, &[PERCENT, BACKSLASH]),
    ENTITY,
];

fn hex(digits: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

fn character(length: usize, code: u32) -> Option<(usize, Vec<u8>)> {
    Some((length, char::from_u32(code)?.to_string().into_bytes()))
}

fn backslash(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    match text.get(1)? {
        b'u' => match hex(text.get(2..6)?)? {
            high @ 0xD800..0xDC00 => {
                let low = hex(text.get(6..12)?.strip_prefix(b"\\u")?)?.checked_sub(0xDC00)?;
                character(12, 0x10000 + ((high - 0xD800) << 10) + low)
            }
            code => character(6, code),
        },
        b'x' => character(4, hex(text.get(2..4)?)?),
        b't' => character(2, 9),
        b'n' | b'r' => character(2, 10),
        sign => sign.is_ascii_punctuation().then(|| (2, vec![*sign])),
    }
}

fn percent(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    Some((3, HEXLOWER_PERMISSIVE.decode(text.get(1..3)?).ok()?))
}

fn entity(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    let end = text.iter().take(12).position(|byte| *byte == b';')?;
    let code = match text.get(1..end)? {
        b"amp" => 38,
        b"lt" => 60,
        b"gt" => 62,
        b"quot" => 34,
        b"apos" => 39,
        b"nbsp" => 160,
        [b'#', b'x' | b'X', digits @ ..] => hex(digits)?,
        [b'#', digits @ ..] => str::from_utf8(digits).ok()?.parse().ok()?,
        _ => return None,
    };
    character(end + 1, code)
}

/// A form writes a space as a plus, so the two count as one.
fn fold(byte: u8) -> u8 {
    if byte == b'+' { b' ' } else { byte }
}

/// The characters of base64 that depend on the secret alone, wherever in a longer text it was.
fn in_base64(secret: &[u8]) -> impl Iterator<Item = String> {
    (0..3_usize).flat_map(move |shift| {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&vec![0; shift], secret].concat());
        let own = encoded.get((shift * 8).div_ceil(6)..(shift + secret.len()) * 8 / 6).unwrap_or_default();
        [own.to_owned(), own.replace('+', "-").replace('/', "_")]
    })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pattern {
    bytes: Vec<u8>,
    is_word: bool,
}

#[derive(Default)]
pub struct Scrubber {
    /// Sorted.
    patterns: Vec<Pattern>,
    /// Whether any begins with a given pair of bytes, which rules out most places at once.
    beginnings: Vec<bool>,
}

fn pair(bytes: &[u8]) -> usize {
    if let [first, second, ..] = bytes { usize::from(*first) << 8 | usize::from(*second) } else { 0 }
}

impl Scrubber {
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let mut patterns = Vec::new();
        for secret in secrets.into_iter().filter(|secret| secret.trim().len() >= SHORTEST) {
            let pattern = |text: String, is_word| Pattern { bytes: text.bytes().map(fold).collect(), is_word };
            let bytes = secret.as_bytes();
            let encoded = in_base64(bytes).filter(|text| text.len() > SHORTEST);
            patterns.extend(
                encoded.chain([HEXLOWER.encode(bytes), HEXUPPER.encode(bytes)]).map(|text| pattern(text, false)),
            );
            let as_drawn = secret.split_whitespace().collect::<Vec<_>>().join(" ");
            let is_word = as_drawn.len() < DISTINCTIVE;
            patterns.extend([as_drawn, secret].map(|text| pattern(text, is_word)));
        }
        patterns.retain(|pattern| pattern.bytes.len() >= SHORTEST);
        patterns.sort();
        patterns.dedup();
        let mut beginnings = vec![false; if patterns.is_empty() { 0 } else { 1 << 16 }];
        for pattern in &patterns {
            beginnings.get_mut(pair(&pattern.bytes)).into_iter().for_each(|begins| *begins = true);
        }
        Self { patterns, beginnings }
    }

    /// The length of the longest secret at `at`, or of the beginning of one that was cut short there.
    fn length_at(&self, text: &[u8], at: usize) -> Option<usize> {
        let rest = text.get(at..)?;
        let head = rest.get(..SHORTEST).filter(|head| self.beginnings.get(pair(head)) == Some(&true))?;
        let first = self.patterns.partition_point(|pattern| pattern.bytes.as_slice() < head);
        let candidates = self.patterns.get(first..)?.iter().take_while(|pattern| pattern.bytes.starts_with(head));
        let joins = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphanumeric);
        let matched = |Pattern { bytes, is_word }: &Pattern| {
            let length = bytes.iter().zip(rest).take_while(|(one, other)| one == other).count();
            let after = rest.get(length..)?;
            let is_cut = length >= DISTINCTIVE && ["…", "..."].iter().any(|mark| after.starts_with(mark.as_bytes()));
            let is_inside_word = *is_word && (joins(at.checked_sub(1)) || joins(Some(at + length)));
            ((length == bytes.len() && !is_inside_word) || is_cut).then_some(length)
        };
        candidates.filter_map(matched).max()
    }
}

/// Text with some escapes undone, and where in the original each of its bytes, and its end, came from.
struct View {
    bytes: Vec<u8>,
    sources: Vec<usize>,
}

impl View {
    fn beneath(&self, Layer(lead, unescape, _): &Layer) -> Option<Self> {
        if !self.bytes.contains(lead) {
            return None;
        }
        let (mut bytes, mut sources, mut at) = (Vec::new(), Vec::new(), 0);
        while let (Some(rest @ [byte, ..]), Some(&source)) = (self.bytes.get(at..), self.sources.get(at)) {
            match if byte == lead { unescape(rest) } else { None } {
                Some((length, meant)) => {
                    bytes.extend(meant.into_iter().map(fold));
                    at += length;
                }
                None => {
                    bytes.push(*byte);
                    at += 1;
                }
            }
            sources.resize(bytes.len(), source);
        }
        sources.extend(self.sources.last());
        (bytes.len() < self.bytes.len()).then_some(Self { bytes, sources })
    }

    fn search(&self, scrubbers: &[&Scrubber], layers: &[Layer], found: &mut Vec<Range<usize>>) {
        for scrubber in scrubbers {
            let range_at = |at: usize| {
                Some(*self.sources.get(at + scrubber.length_at(&self.bytes, at)?)?).zip(self.sources.get(at))
            };
            found.extend((0..self.bytes.len()).filter_map(range_at).map(|(end, start)| *start..end));
        }
        for layer in layers {
            self.beneath(layer).into_iter().for_each(|view| view.search(scrubbers, layer.2, found));
        }
    }
}

pub fn hide(text: &str, scrubbers: &[&Scrubber]) -> String {
    let scrubbers: Vec<_> = scrubbers.iter().copied().filter(|scrubber| !scrubber.patterns.is_empty()).collect();
    if scrubbers.is_empty() {
        return text.to_owned();
    }
    let mut found = Vec::new();
    View { bytes: text.bytes().map(fold).collect(), sources: (0..=text.len()).collect() }
        .search(&scrubbers, LAYERS, &mut found);
    found.sort_by_key(|range| range.start);
    let (mut hidden, mut done) = (String::with_capacity(text.len()), 0);
    for Range { start, end } in found {
        if start >= done {
            hidden.extend([text.get(done..text.floor_char_boundary(start)).unwrap_or_default(), HIDDEN]);
        }
        done = done.max(text.ceil_char_boundary(end));
    }
    hidden + text.get(done..).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
    use serde_json::{Value, json};
    use url::form_urlencoded::byte_serialize;

    fn hidden(secrets: &[&str], text: &str) -> String {
        hide(text, &[&Scrubber::new(secrets.iter().map(|secret| secret.to_string()))])
    }

    #[test]
    fn hides_secrets_and_leaves_the_rest() {
        for (secrets, text, expected) in [
            (&["open sesame"][..], "a=open+sesame&b=open%20sesame, open door", "a=[hidden]&b=[hidden], open door"),
            (&["abcdefgh", "efghijkl"], "<abcdefghijkl>", "<[hidden]>"),
            (&["4711"], "pin 4711, order 147110, a\\n4711", "pin [hidden], order 147110, a\\n[hidden]"),
            (&["abc", ""], "abc 100% & \\", "abc 100% & \\"),
            (&["correct horse battery"], "\"correct hor…\" correct horse", "\"[hidden]…\" correct horse"),
            (&["two  spaces "], "two spaces", "[hidden]"),
            (&["a*b_c<d>é"], r"a\*b\_c&lt;d&#x3E;&#233;!", "[hidden]!"),
        ] {
            assert_eq!(hidden(secrets, text), expected);
        }
    }

    #[test]
    fn a_secret_is_hidden_under_every_encoding_and_json_stays_json() {
        let form = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
        let quoted = |text: &str| json!(text).to_string();
        let html = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
        let units = |text: &str| text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<String>();
        let alphabet: Vec<_> = "abn4u&=+%\"\\ é😀/?#;<'~".chars().collect();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let noise: String = (0..random.usize(4..14)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let secret = format!("QQ{noise}ZZ");
            let scrubber = Scrubber::new([secret.clone()]);
            let basic = format!("{}:{secret}!", "u".repeat(random.usize(..3)));
            let packed =
                [BASE64_STANDARD.encode(&basic), BASE64_URL_SAFE.encode(&basic), HEXUPPER.encode(basic.as_bytes())];
            let escaped = [form(&secret), form(&form(&secret)), form(&quoted(&secret)), quoted(&quoted(&secret))];
            let all = [secret.clone(), quoted(&secret), html(&secret), units(&secret), form(&packed[0])];
            for encoded in all.into_iter().chain(escaped).chain(packed) {
                let bare = hide(&encoded, &[&scrubber]);
                let in_result = hide(&json!({"value": encoded}).to_string(), &[&scrubber]);
                assert!(serde_json::from_str::<Value>(&in_result).is_ok(), "{in_result}");
                for text in [bare, in_result] {
                    assert!(
                        text.contains(HIDDEN) && !text.contains("QQ") && !text.contains("ZZ"),
                        "{secret} in {text}"
                    );
                }
            }
        }
    }
}
