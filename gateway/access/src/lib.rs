//! Who may do what on the gateway, without I/O. Time, in milliseconds, and randomness are passed in.

pub mod account;
pub mod callers;
pub mod grant;
pub mod handoff;
pub mod oauth;
pub mod throttle;
pub mod token;

const MAX_NAME_CHARS: usize = 80;

/// A name that someone else chose, on one line and without the invisible characters that could disguise it.
pub fn display_name(name: &str) -> String {
    let is_invisible = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    let spaced = name.split_whitespace().collect::<Vec<_>>().join(" ");
    spaced.chars().filter(|c| !is_invisible(*c)).take(MAX_NAME_CHARS).collect::<String>().trim().into()
}
