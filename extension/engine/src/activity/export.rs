//! The log as a file.

use super::Entry;
use chrono::{DateTime, SecondsFormat};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const COLUMNS: [&str; 10] =
    ["time", "caller", "link", "credential", "tool", "action", "origin", "outcome", "approval", "batch_step"];

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Csv,
    Jsonl,
}

fn values(entry: &Entry) -> [Value; 10] {
    let time = i64::try_from(entry.at).ok().and_then(DateTime::from_timestamp_millis);
    [
        json!(time.map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true))),
        json!(entry.who.name),
        json!(entry.who.link),
        json!(entry.who.grant),
        json!(entry.tool),
        json!(entry.action),
        json!(entry.origin),
        json!(entry.outcome),
        json!(entry.approval),
        json!(entry.step),
    ]
}

pub fn cells(entry: &Entry) -> [String; 10] {
    values(entry).map(|value| match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    })
}

/// A client chooses its own name, and a spreadsheet runs a cell that begins like a formula, quoted or not.
/// One that splits at semicolons begins a cell after each of those too.
fn csv_cell(text: &str) -> String {
    let defused = |part: &str| {
        let start = part.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    let text: String = text.split_inclusive([';', ',', '\t', '\r', '\n']).map(defused).collect();
    if text.contains([',', ';', '"', '\t', '\r', '\n']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

pub fn write<'a>(format: Format, entries: impl Iterator<Item = &'a Entry>) -> String {
    match format {
        Format::Csv => {
            let rows = entries.map(|entry| cells(entry).map(|cell| csv_cell(&cell)).join(",") + "\r\n");
            // Without the byte order mark, Excel misreads UTF-8.
            std::iter::once(format!("\u{feff}{}\r\n", COLUMNS.join(","))).chain(rows).collect()
        }
        Format::Jsonl => {
            let object = |entry| COLUMNS.map(str::to_owned).into_iter().zip(values(entry)).collect::<Map<_, _>>();
            entries.map(|entry| Value::from(object(entry)).to_string() + "\n").collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::activity::journal::tests::entry;

    #[test]
    fn no_cell_can_be_a_formula() {
        for (text, cell) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("-2", "'-2"),
            ("a;=1", "\"a;'=1\""),
            ("a \"b\", c", "\"a \"\"b\"\", c\""),
            ("claude-code", "claude-code"),
        ] {
            assert_eq!(csv_cell(text), cell);
        }
    }

    #[test]
    fn both_formats_have_the_same_columns() {
        let entries = [entry(86_400_001)];
        let csv = write(Format::Csv, entries.iter());
        assert!(csv.ends_with("batch_step\r\n1970-01-02T00:00:00.001Z,agent,local,,click,,,running,,\r\n"), "{csv}");
        let line: Map<_, _> = serde_json::from_str(&write(Format::Jsonl, entries.iter())).unwrap();
        assert!(line.keys().eq(COLUMNS));
    }
}
