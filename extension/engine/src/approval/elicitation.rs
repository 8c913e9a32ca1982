//! Puts a request to the user of the MCP client.

use super::card::{Card, Fact};
use super::desk::Answer;
use crate::browser::text_at;
use crate::call::Call;
use serde_json::{Value, json};

fn question(card: &Card) -> Value {
    // As JSON strings, values from the page cannot pass for lines of the question.
    let line = |Fact { name, value }: &Fact| format!("\n{name}: {}", Value::from(value.as_str()));
    let facts: String = card.place.iter().chain(&card.arguments).map(line).collect();
    let action = card.action.as_ref().map(|action| format!(" ({action})")).unwrap_or_default();
    let who = format!("{} (through the {})", Value::from(card.who.name.as_str()), card.who.link.title());
    let mut choices = vec![("deny", "Deny".to_owned()), ("once", "Allow once".to_owned())];
    choices.extend(card.site.iter().map(|site| ("always", format!("Always allow on {site}"))));
    let (words, titles): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
    json!({
        "message": format!("{who} asks to run {}{action} in your browser. {}\n{facts}", card.tool, card.reason),
        "requestedSchema": {
            "type": "object",
            "properties": {"decision": {"type": "string", "title": "Decision", "enum": words, "enumNames": titles}},
            "required": ["decision"],
        },
    })
}

/// Only an explicit choice approves, since some clients accept every form with its defaults.
fn read(result: &Value) -> Answer {
    match (text_at(result, "/action"), text_at(result, "/content/decision")) {
        ("accept", "once") => Answer::Once,
        ("accept", "always") => Answer::Always,
        _ => Answer::Deny,
    }
}

/// Gives nothing if the client cannot be asked.
pub async fn ask(call: &Call, card: &Card) -> Option<Answer> {
    call.relay.elicit(question(card)).await.ok().as_ref().map(read)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_accepted_choice_approves() {
        assert_eq!(read(&json!({"action": "accept", "content": {"decision": "once"}})), Answer::Once);
        for result in [
            json!({"action": "accept"}),
            json!({"action": "accept", "content": {"decision": true}}),
            json!({"action": "decline", "content": {"decision": "once"}}),
            json!({"action": "cancel"}),
            Value::Null,
        ] {
            assert_eq!(read(&result), Answer::Deny, "{result}");
        }
    }
}
