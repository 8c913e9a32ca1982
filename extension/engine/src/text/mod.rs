//! Putting pages into words, within a budget and so that page text stays text.

pub mod budget;
pub mod lines;
pub mod window;

/// At most `max` characters, with an ellipsis if any were dropped.
pub fn clip(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", text.get(..end).unwrap_or_default()),
        None => text.to_owned(),
    }
}

/// Keeps page text from passing for a ref.
pub fn defuse(text: &str) -> String {
    const MARK: &str = "[ref=";
    let mut safe = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.find('[').and_then(|at| rest.split_at_checked(at)) {
        let is_mark = after.get(..MARK.len()).is_some_and(|start| start.eq_ignore_ascii_case(MARK));
        safe += before;
        safe += if is_mark { "[\\" } else { "[" };
        rest = after.get(1..).unwrap_or_default();
    }
    safe + rest
}

/// Page text on one line, in quotes.
pub fn quote(text: &str, max: usize) -> String {
    // Escaping the backslash that defusing adds keeps the quotation valid JSON.
    serde_json::Value::from(defuse(&clip(text, max))).to_string().replace(['\u{85}', '\u{2028}', '\u{2029}'], " ")
}

/// "1 match", "2 matches".
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
