//! Keys by name or character, on a US layout.

use crate::error::{Result, refuse};
use crate::text::quote;
use crate::tool::args::{Arg, choice};
use serde::Serialize;

choice!(
    pub enum Modifier {
        Ctrl = "ctrl" | "control",
        Shift = "shift",
        Alt = "alt" | "option",
        Meta = "meta" | "cmd" | "command" | "super",
    }
);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Key {
    pub key: String,
    pub code: String,
    pub key_code: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    pub modifiers: Vec<Modifier>,
}

/// A key's name, its other spellings, and its key code.
const NAMED: &[(&str, &[&str], u32)] = &[
    ("Backspace", &[], 8),
    ("Tab", &[], 9),
    ("Enter", &["Return"], 13),
    ("Shift", &[], 16),
    ("Control", &["Ctrl"], 17),
    ("Alt", &[], 18),
    ("CapsLock", &[], 20),
    ("Escape", &["Esc"], 27),
    ("PageUp", &[], 33),
    ("PageDown", &[], 34),
    ("End", &[], 35),
    ("Home", &[], 36),
    ("ArrowLeft", &["Left"], 37),
    ("ArrowUp", &["Up"], 38),
    ("ArrowRight", &["Right"], 39),
    ("ArrowDown", &["Down"], 40),
    ("Insert", &[], 45),
    ("Delete", &["Del"], 46),
    ("Meta", &[], 91),
    ("ContextMenu", &[], 93),
];

/// The plain and shifted character of each key that is neither letter nor digit.
const MARKS: &[(char, char, &str, u32)] = &[
    (' ', ' ', "Space", 32),
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];

/// The key that types a character: its plain and shifted characters, code and key code.
fn cap_of(character: char) -> Option<(char, char, String, u32)> {
    let letters =
        ('a'..='z').zip('A'..='Z').map(|(plain, shifted)| (plain, shifted, format!("Key{shifted}"), shifted.into()));
    let digits = ('0'..='9')
        .zip(")!@#$%^&*(".chars())
        .map(|(plain, shifted)| (plain, shifted, format!("Digit{plain}"), plain.into()));
    let marks = MARKS.iter().map(|&(plain, shifted, code, number)| (plain, shifted, code.to_owned(), number));
    letters.chain(digits).chain(marks).find(|(plain, shifted, ..)| [*plain, *shifted].contains(&character))
}

impl Key {
    pub fn typing(character: char) -> Self {
        Self::character(character, Vec::new())
    }

    fn character(typed: char, mut modifiers: Vec<Modifier>) -> Self {
        let is_chord = modifiers.iter().any(|modifier| *modifier != Modifier::Shift);
        let (plain, shifted, code, key_code) = cap_of(typed).unwrap_or((typed, typed, String::new(), 0));
        // "Control+A" names the key, not the capital.
        let implies_shift = typed != plain && !(is_chord && typed.is_ascii_alphabetic());
        if implies_shift && !modifiers.contains(&Modifier::Shift) {
            modifiers.push(Modifier::Shift);
        }
        let key = if modifiers.contains(&Modifier::Shift) { shifted } else { plain }.to_string();
        Self { text: (!is_chord).then(|| key.clone()), key, code, key_code, modifiers }
    }

    /// Reads a name, one character, or a chord such as `Control+a`.
    pub fn parse(name: &str, given: &[Modifier]) -> Result<Self> {
        let mut modifiers = given.to_vec();
        let mut name = if name.trim().is_empty() { name } else { name.trim() };
        while let Some((modifier, rest)) =
            name.split_once('+').and_then(|(head, rest)| Some((Modifier::read(&head.into()).ok()?, rest.trim())))
        {
            modifiers.push(modifier);
            name = rest;
        }
        let name = match name {
            "\n" | "\r" => "Enter",
            "\t" => "Tab",
            _ if name.eq_ignore_ascii_case("space") => " ",
            _ => name,
        };
        let mut characters = name.chars();
        if let (Some(character), None) = (characters.next(), characters.next()) {
            return Ok(Self::character(character, modifiers));
        }
        let spelled = |spelling: &str| spelling.eq_ignore_ascii_case(&name.replace(['_', ' '], ""));
        let named = NAMED.iter().find(|(key, others, _)| spelled(key) || others.iter().any(|other| spelled(other)));
        let functions = || (1..=12).map(|number| (format!("F{number}"), 111 + number)).find(|(key, _)| spelled(key));
        let Some((key, key_code)) = named.map(|(key, _, code)| ((*key).to_owned(), *code)).or_else(functions) else {
            let names: Vec<_> = NAMED.iter().map(|(key, ..)| *key).collect();
            refuse!(
                "Unknown key {}. Give one character, Space, F1-F12 or one of: {}. For text use type.",
                quote(name, 40),
                names.join(", ")
            );
        };
        let code = if matches!(key_code, 16..=18 | 91) { format!("{key}Left") } else { key.clone() };
        let text =
            (key == "Enter" && modifiers.iter().all(|modifier| *modifier == Modifier::Shift)).then(|| "\r".to_owned());
        Ok(Self { key, code, key_code, text, modifiers })
    }

    /// The editing command that a chord stands for. macOS binds these in its menus, which synthetic keys never reach,
    /// and an agent does not know which system it is on, so ctrl and meta both work on both.
    pub fn editing_command(&self, is_mac: bool) -> Option<String> {
        let has = |modifier| self.modifiers.contains(&modifier);
        let (primary, shift) = (has(Modifier::Meta) || (is_mac && has(Modifier::Ctrl)), has(Modifier::Shift));
        let by_word = is_mac && (has(Modifier::Alt) || has(Modifier::Ctrl));
        let command = match self.code.as_str() {
            "KeyA" if primary && !shift => "selectAll",
            "KeyC" if primary && !shift => "copy",
            "KeyX" if primary && !shift => "cut",
            "KeyV" if primary => "paste",
            "KeyZ" if primary && !shift => "undo",
            "KeyZ" | "KeyY" if primary => "redo",
            "Backspace" if by_word => "deleteWordBackward",
            "Delete" if by_word => "deleteWordForward",
            "Backspace" if primary => "deleteToBeginningOfLine",
            "ArrowLeft" if by_word => "moveWordLeft",
            "ArrowRight" if by_word => "moveWordRight",
            "ArrowUp" | "Home" if primary => "moveToBeginningOfDocument",
            "ArrowDown" | "End" if primary => "moveToEndOfDocument",
            "ArrowLeft" if primary => "moveToBeginningOfLine",
            "ArrowRight" if primary => "moveToEndOfLine",
            "Home" if is_mac => "moveToBeginningOfLine",
            "End" if is_mac => "moveToEndOfLine",
            _ => return None,
        };
        Some(if shift && command.starts_with("move") {
            format!("{command}AndModifySelection")
        } else {
            command.to_owned()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Modifier::*;

    #[test]
    fn reads_names_characters_and_chords() {
        for (name, key, code, text, modifiers) in [
            ("enter", "Enter", "Enter", Some("\r"), vec![]),
            ("page_down", "PageDown", "PageDown", None, vec![]),
            ("Space", " ", "Space", Some(" "), vec![]),
            ("?", "?", "Slash", Some("?"), vec![Shift]),
            ("Shift+1", "!", "Digit1", Some("!"), vec![Shift]),
            ("Control+A", "a", "KeyA", None, vec![Ctrl]),
            ("cmd + shift + z", "Z", "KeyZ", None, vec![Meta, Shift]),
            ("Ctrl++", "+", "Equal", None, vec![Ctrl, Shift]),
            ("é", "é", "", Some("é"), vec![]),
            ("f5", "F5", "F5", None, vec![]),
        ] {
            let read = Key::parse(name, &[]).unwrap();
            assert_eq!(
                (read.key.as_str(), read.code.as_str(), read.text.as_deref(), read.modifiers),
                (key, code, text, modifiers)
            );
        }
        assert!(Key::parse("hello", &[]).unwrap_err().message.contains("Unknown key"));
    }

    #[test]
    fn editing_chords_carry_their_command_on_macos() {
        let command = |name, is_mac| Key::parse(name, &[]).unwrap().editing_command(is_mac);
        assert_eq!(command("Meta+a", true).unwrap(), "selectAll");
        assert_eq!(command("Control+a", true).unwrap(), "selectAll");
        assert_eq!(command("Alt+Shift+Left", true).unwrap(), "moveWordLeftAndModifySelection");
        assert_eq!(command("Control+a", false), None);
        assert_eq!(command("a", true), None);
    }
}
