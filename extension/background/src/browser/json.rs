//! Values cross as JSON text: one copy each way, where walking an object would cost a call for every field.

use js_sys::{JSON, Uint8Array};
use serde::Serialize;
use serde_json::Value;
use wasm_bindgen::prelude::*;

use super::describe;

#[wasm_bindgen]
extern "C" {
    type TextEncoder;
    #[wasm_bindgen(constructor)]
    fn new() -> TextEncoder;
    #[wasm_bindgen(method)]
    fn encode(this: &TextEncoder, text: &JsValue) -> Uint8Array;
}

thread_local! {
    static ENCODER: TextEncoder = TextEncoder::new();
}

pub fn to_js(value: &impl Serialize) -> Result<JsValue, String> {
    JSON::parse(&serde_json::to_string(value).map_err(|error| error.to_string())?).map_err(describe)
}

pub fn from_js(value: &JsValue) -> Result<Value, String> {
    let text = JSON::stringify(value).map_err(describe)?;
    if text.is_undefined() {
        return Ok(Value::Null);
    }
    // The native encoder is much faster on a screenshot than wasm-bindgen's loop over characters.
    parse(ENCODER.with(|encoder| encoder.encode(&text)).to_vec())
}

fn parse(mut text: Vec<u8>) -> Result<Value, String> {
    serde_json::from_slice(&text).or_else(|_| {
        replace_lone_surrogates(&mut text);
        serde_json::from_slice(&text).map_err(|error| format!("The browser's answer could not be read: {error}"))
    })
}

/// `JSON.stringify` escapes a surrogate only when it has no partner, and then Rust has no character for it.
fn replace_lone_surrogates(mut text: &mut [u8]) {
    while let Some(start) = text.iter().position(|&byte| byte == b'\\') {
        let escape = text.split_at_mut(start).1;
        if let [_, b'u', digits @ ..] = escape
            && let Some(digits @ [b'd', b'8' | b'9' | b'a'..=b'f', _, _]) = digits.first_chunk_mut::<4>()
        {
            *digits = *b"fffd";
        }
        text = escape.get_mut(2..).unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn lone_surrogates_become_replacement_characters() {
        let text = r#"{"k\udc00":["cut \ud83d","\\ud83d stays","😀\u0001\\\udfff"]}"#;
        let expected = json!({"k\u{fffd}": ["cut \u{fffd}", "\\ud83d stays", "😀\u{1}\\\u{fffd}"]});
        assert_eq!(super::parse(text.into()), Ok(expected));
    }

    #[test]
    fn endless_nesting_is_an_error() {
        assert!(super::parse("[".repeat(100_000).into()).unwrap_err().contains("recursion"));
    }
}
