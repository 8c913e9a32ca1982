//! Reading a client's POST body as JSON-RPC.

use crate::http::Response;
use crate::mcp::{INVALID_REQUEST, PARSE_ERROR};
use serde_json::Value;

/// Half of what the parser allows, so a request still parses on the device inside its envelope.
const MAX_DEPTH: usize = 64;
/// Parsed, a small object takes some fifty times its bytes, so the limit on bytes alone does not bound memory.
const MAX_PUNCTUATION: usize = 200_000;
const MAX_BATCH: usize = 100;
const MAX_ID_BYTES: usize = 1024;

pub enum Message {
    Request { id: Value, method: String, body: Value },
    Notification { method: String, body: Value },
    Response { id: Value, body: Value },
    Invalid { id: Value, reason: &'static str },
}

pub struct Body {
    pub messages: Vec<Message>,
    pub is_batch: bool,
}

pub fn parse(bytes: &[u8]) -> Result<Body, Response> {
    let refuse = |code, message: &str| Response::rpc_error(400, &Value::Null, code, message);
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.len() > MAX_PUNCTUATION && punctuation(bytes) > MAX_PUNCTUATION {
        let text = format!(
            "The JSON has too many parts: over {MAX_PUNCTUATION} brackets, braces, commas and colons outside strings. \
             Send bulk data as a string."
        );
        return Err(refuse(INVALID_REQUEST, &text));
    }
    let value: Value =
        serde_json::from_slice(bytes).map_err(|error| refuse(PARSE_ERROR, &format!("Parse error: {error}")))?;
    if is_deeper(&value, MAX_DEPTH) {
        return Err(refuse(INVALID_REQUEST, &format!("The JSON is nested more than {MAX_DEPTH} levels deep.")));
    }
    match value {
        Value::Array(items) if items.is_empty() || items.len() > MAX_BATCH => {
            Err(refuse(INVALID_REQUEST, &format!("A batch must hold 1 to {MAX_BATCH} messages.")))
        }
        Value::Array(items) => Ok(Body { messages: items.into_iter().map(classify).collect(), is_batch: true }),
        single => match classify(single) {
            Message::Invalid { id, reason } => Err(Response::rpc_error(400, &id, INVALID_REQUEST, reason)),
            message => Ok(Body { messages: vec![message], is_batch: false }),
        },
    }
}

fn classify(body: Value) -> Message {
    let id = match body.get("id") {
        None => None,
        Some(id @ Value::Number(_)) => Some(id.clone()),
        Some(id @ Value::String(text)) if text.len() <= MAX_ID_BYTES => Some(id.clone()),
        Some(_) => {
            let reason = "An id must be a number, or a string of at most 1024 bytes.";
            return Message::Invalid { id: Value::Null, reason };
        }
    };
    if body.get("jsonrpc").and_then(Value::as_str) != Some("2.0") {
        let reason = "A message must be an object with \"jsonrpc\":\"2.0\".";
        return Message::Invalid { id: id.unwrap_or_default(), reason };
    }
    match (body.get("method").and_then(Value::as_str).map(String::from), id) {
        (Some(method), Some(id)) => Message::Request { id, method, body },
        (Some(method), None) => Message::Notification { method, body },
        (None, Some(id)) if is_response(&body) => Message::Response { id, body },
        (None, id) => Message::Invalid { id: id.unwrap_or_default(), reason: "A request needs a string \"method\"." },
    }
}

pub fn is_response(message: &Value) -> bool {
    message.get("result").is_some() || message.get("error").is_some()
}

/// Counts the structural characters outside strings.
fn punctuation(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut is_escaped) = (0, false, false);
    for byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b']' | b'{' | b'}' | b',' | b':' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

fn is_deeper(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(|item| is_deeper(item, levels - 1)),
        Value::Object(fields) => levels == 0 || fields.values().any(|field| is_deeper(field, levels - 1)),
        _ => false,
    }
}
