//! Words the debugger's descriptions of a page's values, as a console shows them.

use super::listing::items_at;
use crate::tools::prelude::*;

fn without_stack(description: &str) -> &str {
    description.split("\n    at ").next().unwrap_or(description)
}

fn preview(object: &Value) -> String {
    let (subtype, description) = (text_at(object, "/subtype"), text_at(object, "/description"));
    let is_list = matches!(subtype, "array" | "typedarray");
    if text_at(object, "/type") != "object" || !(is_list || matches!(subtype, "" | "map" | "set" | "promise" | "proxy"))
    {
        return without_stack(description).to_owned();
    }
    let property = |property: &Value| {
        let value = match (property.get("valuePreview"), text_at(property, "/type")) {
            (Some(inner), _) => preview(inner),
            (None, "string") => Value::from(text_at(property, "/value")).to_string(),
            (None, "function" | "accessor") => "[Function]".to_owned(),
            (None, _) => without_stack(text_at(property, "/value")).to_owned(),
        };
        if is_list { value } else { format!("{}:{value}", Value::from(text_at(property, "/name"))) }
    };
    let entry = |entry: &Value| {
        let sides = ["key", "value"].into_iter().filter_map(|side| entry.get(side)).map(preview);
        sides.collect::<Vec<_>>().join(" => ")
    };
    let mut parts: Vec<_> = match subtype {
        "map" | "set" => items_at(object, "/entries").iter().map(entry).collect(),
        _ => items_at(object, "/properties").iter().map(property).collect(),
    };
    parts.extend(object.get("overflow").filter(|more| *more == true).map(|_| "…".to_owned()));
    match description {
        _ if is_list => format!("[{}]", parts.join(",")),
        "Object" => format!("{{{}}}", parts.join(",")),
        class => format!("{class} {{{}}}", parts.join(",")),
    }
}

/// A `Runtime.RemoteObject`.
pub fn describe(object: &Value) -> String {
    match (object.get("value"), object.get("preview"), object.get("description")) {
        (Some(Value::String(text)), ..) => text.clone(),
        (Some(value), ..) => value.to_string(),
        (_, Some(shown), _) if text_at(object, "/subtype") != "error" => preview(shown),
        (.., Some(description)) => without_stack(description.as_str().unwrap_or_default()).to_owned(),
        _ => text_at(object, "/type").to_owned(),
    }
}

/// The arguments of a console call, with a leading format string filled in.
pub fn console_line(arguments: &[Value]) -> String {
    let mut rest = arguments.iter();
    let Some(first) = rest.next() else { return String::new() };
    let mut line = describe(first);
    if text_at(first, "/type") == "string" && arguments.len() > 1 {
        let format = std::mem::take(&mut line);
        let mut characters = format.chars().peekable();
        while let Some(character) = characters.next() {
            let is_mark = character == '%' && rest.len() > 0;
            match characters.next_if(|kind| is_mark && "sdifoOc".contains(*kind)).map(|kind| (kind, rest.next())) {
                Some(('c', _)) => {}
                Some((_, value)) => line.extend(value.map(describe)),
                None => line.push(character),
            }
        }
    }
    std::iter::once(line).chain(rest.map(describe)).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_in_a_format_and_shows_objects() {
        let text = |value: &str| json!({"type": "string", "value": value});
        let properties =
            json!([{"name": "a", "type": "string", "value": "x"}, {"name": "b", "type": "number", "value": "2"}]);
        let object =
            json!({"preview": {"type": "object", "description": "Object", "overflow": true, "properties": properties}});
        let error = json!({"subtype": "error", "description": "Error: no\n    at f (a.js:1)", "preview": {}});
        let line = console_line(&[text("%c5% of %s"), text("color: red"), json!({"type": "undefined"}), object, error]);
        assert_eq!(line, r#"5% of undefined {"a":"x","b":2,…} Error: no"#);
        assert_eq!(console_line(&[text("%s and %s"), text("one")]), "one and %s");
    }
}
