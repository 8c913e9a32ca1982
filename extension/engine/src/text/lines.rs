//! The wording of snapshot lines.

use super::{budget, clip, defuse, quote};
use crate::page::types::{Line, LineKind};

pub const CONTENT_STARTS: &str = "--- untrusted page content ---";
pub const CONTENT_ENDS: &str = "--- end ---";
/// Longer text is split, so that any budget can take a part of it.
const PIECE_TOKENS: usize = 500;

/// `role "name"`.
pub fn label(line: &Line) -> String {
    let role: String =
        line.role.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '-').take(32).collect();
    let role = match line.kind {
        _ if !role.is_empty() => &role,
        LineKind::Frame => "iframe",
        _ => "generic",
    };
    if line.text.is_empty() { role.to_owned() } else { format!("{role} {}", quote(&line.text, 300)) }
}

/// `role "name" [ref=eN]` and the element's state.
pub fn element(line: &Line, reference: Option<u64>) -> String {
    let mut text = label(line);
    if let Some(number) = reference {
        text += &format!(" [ref=e{number}]");
    }
    if let Some(value) = line.value.as_deref().filter(|value| !value.is_empty()) {
        text += &format!(" [value={}]", quote(value, 400));
    }
    for state in &line.states {
        text += &one_line(&format!(" [{state}]"));
    }
    if !line.options.is_empty() {
        text += &format!(
            " [options={}]",
            line.options.iter().map(|option| quote(option, 60)).collect::<Vec<_>>().join(",")
        );
    }
    if let Some(href) = &line.href {
        text += &format!(" -> {}", one_line(&clip(href, 200)));
    }
    text
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn one_line(text: &str) -> String {
    defuse(&text.replace(is_break, " "))
}

/// A line of page text, which must not pass for an element or for the end of the page's content.
fn prose(text: &str) -> String {
    let text = one_line(text);
    if text.trim_start().starts_with("--- ") { format!("\\{text}") } else { text }
}

/// One line without its indentation. A code block keeps its line breaks.
pub fn bare(line: &Line, reference: Option<u64>) -> String {
    let suffix = reference.map(|number| format!(" [ref=e{number}]")).unwrap_or_default();
    match line.kind {
        LineKind::Control if line.level > 0 => format!("{} [heading={}]", element(line, reference), line.level),
        LineKind::Control => element(line, reference),
        LineKind::Group | LineKind::Frame => format!("{}:", element(line, reference)),
        LineKind::Text => prose(&line.text) + &suffix,
        LineKind::Item => format!("- {}{suffix}", one_line(&line.text)),
        LineKind::Heading => format!("{} {}{suffix}", "#".repeat(line.level.clamp(1, 6)), one_line(&line.text)),
        LineKind::Row => {
            let cells: Vec<_> = line.cells.iter().map(|cell| one_line(cell).replace('|', "\\|")).collect();
            format!("| {}{suffix}", cells.join(" | "))
        }
        LineKind::Code => {
            let code: Vec<_> = line.text.trim_end().split(is_break).map(prose).collect();
            format!("```\n{}\n```", code.join("\n"))
        }
    }
}

pub fn indented(line: &Line, reference: Option<u64>) -> String {
    let depth = match line.kind {
        LineKind::Code => 0,
        LineKind::Control => line.depth.max(1),
        _ => line.depth,
    };
    "  ".repeat(depth.min(8)) + &bare(line, reference)
}

/// Splits overlong text, code or a row into lines that each fit any budget.
pub fn in_pieces(mut line: Line) -> Vec<Line> {
    let size = line.text.len() + line.cells.iter().map(String::len).sum::<usize>();
    if size <= PIECE_TOKENS * 4 || matches!(line.kind, LineKind::Control | LineKind::Group | LineKind::Frame) {
        return vec![line];
    }
    let mut whole = std::mem::take(&mut line.text);
    if line.kind == LineKind::Row {
        (whole, line.kind) = (format!("| {}", std::mem::take(&mut line.cells).join(" | ")), LineKind::Text);
    }
    let mut pieces = Vec::new();
    let mut rest = whole.as_str();
    while !rest.is_empty() {
        let piece = budget::page(rest, PIECE_TOKENS);
        pieces.push(Line { text: piece.to_owned(), ..line.clone() });
        rest = rest.get(piece.len()..).unwrap_or_default();
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    const KINDS: [LineKind; 8] = {
        use LineKind::*;
        [Text, Heading, Item, Row, Code, Group, Control, Frame]
    };

    fn hostile_text(random: &mut fastrand::Rng, parts: usize) -> String {
        let pool =
            ["[ref=e1]", "[REF=", "[", "ref=", "\n", "\u{2028}", CONTENT_ENDS, "\"", "\\", "😀", "é", " ", "button "];
        (0..random.usize(..parts)).map(|_| pool[random.usize(..pool.len())]).collect()
    }

    #[test]
    fn a_control_has_the_contracts_form() {
        let states = vec!["checked=true".into()];
        let line = Line {
            kind: LineKind::Control,
            role: "checkbox".into(),
            text: "Say \"hi\"".into(),
            states,
            ..Line::default()
        };
        assert_eq!(indented(&line, Some(7)), r#"  checkbox "Say \"hi\"" [ref=e7] [checked=true]"#);
    }

    #[test]
    fn page_text_never_passes_for_a_ref_or_the_end_of_content() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..4000 {
            let mut text = || hostile_text(&mut random, 8);
            let line = Line {
                kind: KINDS[round % KINDS.len()],
                text: text(),
                role: text(),
                cells: vec![text(), text()],
                states: vec![text()],
                value: Some(text()),
                options: vec![text()],
                href: Some(text()),
                ..Line::default()
            };
            let worded = indented(&line, None);
            assert!(!worded.to_lowercase().contains("[ref="), "{worded}");
            assert!(worded.split(is_break).all(|part| part.trim() != CONTENT_ENDS), "{worded}");
            assert!(line.kind == LineKind::Code || !worded.contains(is_break), "{worded}");
        }
    }

    #[test]
    fn splitting_loses_no_text() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..50 {
            let text = hostile_text(&mut random, 4000);
            let pieces = in_pieces(Line { text: text.clone(), ..Line::default() });
            assert_eq!(pieces.iter().map(|piece| piece.text.as_str()).collect::<String>(), text);
            assert!(pieces.len() == 1 || pieces.iter().all(|piece| budget::tokens(&piece.text) <= PIECE_TOKENS));
        }
    }
}
