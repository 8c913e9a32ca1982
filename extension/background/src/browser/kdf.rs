//! PBKDF2 through WebCrypto, which is native and runs off the worker's only thread.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use js_sys::{JsString, Promise, Reflect, Uint8Array};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use super::{describe, json::to_js, net::settle};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = ["crypto", "subtle"], js_name = importKey)]
    fn import_key(format: &str, key: &Uint8Array, algorithm: &str, extractable: bool, uses: &JsValue) -> Promise;
    #[wasm_bindgen(js_namespace = ["crypto", "subtle"], js_name = deriveBits)]
    fn derive_bits(algorithm: &JsValue, key: &JsValue, bits: u32) -> Promise;
}

/// Takes a password, a salt in base64 and a number of rounds, and gives 32 bytes in base64.
pub async fn pbkdf2(args: &[Value]) -> Result<String, String> {
    let [Value::String(password), Value::String(salt), rounds] = args else {
        return Err("crypto.pbkdf2 needs a password, a salt and a number of rounds".into());
    };
    // Keyboards differ in how they compose an accented letter.
    let password = String::from(JsString::from(password.as_str()).normalize("NFC"));
    let salt = STANDARD.decode(salt).map_err(|error| error.to_string())?;
    let uses = to_js(&["deriveBits"])?;
    let key: JsValue = settle(import_key("raw", &password.as_bytes().into(), "PBKDF2", false, &uses)).await?;
    let algorithm = to_js(&json!({"name": "PBKDF2", "hash": "SHA-256", "iterations": rounds}))?;
    Reflect::set(&algorithm, &"salt".into(), &Uint8Array::from(salt.as_slice())).map_err(describe)?;
    Ok(STANDARD.encode(Uint8Array::new(&settle::<JsValue>(derive_bits(&algorithm, &key, 256)).await?).to_vec()))
}
