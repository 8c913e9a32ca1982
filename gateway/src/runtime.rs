//! Small adapters over the Workers runtime.

use browser_mcp_protocol::http;
use wasm_bindgen::prelude::*;
use worker::{Env, Headers, Method, Request, RequestInit, Response, Result, js_sys};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = crypto, js_name = getRandomValues)]
    fn get_random_values(bytes: &mut [u8]) -> std::result::Result<(), JsValue>;
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Closure<dyn FnMut()>, ms: f64) -> JsValue;
    #[wasm_bindgen(js_name = clearTimeout)]
    fn clear_timeout(handle: &JsValue);
}

/// A callback that is cancelled on drop. `worker::Delay` panics where `setTimeout` returns an object, as it does at
/// our compatibility date.
pub struct Timer {
    pub deadline: u64,
    handle: JsValue,
    _callback: Closure<dyn FnMut()>,
}

impl Timer {
    pub fn at(deadline: u64, callback: impl FnMut() + 'static) -> Self {
        let callback = Closure::<dyn FnMut()>::new(callback);
        let wait = deadline.saturating_sub(now()).min(i32::MAX as u64);
        Self { deadline, handle: set_timeout(&callback, wait as f64), _callback: callback }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        clear_timeout(&self.handle);
    }
}

pub fn random_seed() -> Result<[u8; 32]> {
    let mut seed = [0; 32];
    get_random_values(&mut seed)?;
    Ok(seed)
}

pub fn now() -> u64 {
    worker::Date::now().as_millis()
}

/// A variable or secret as trimmed text. `wrangler.toml` can also bind numbers and tables, which come as JSON.
pub fn variable(env: &Env, name: &str) -> Option<String> {
    let value = js_sys::Reflect::get(env, &name.into()).ok().filter(|value| !value.is_null_or_undefined())?;
    let text = value.as_string().or_else(|| js_sys::JSON::stringify(&value).ok()?.as_string())?;
    Some(text.trim_start_matches('\u{feff}').trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn header(request: &Request, name: &str) -> Option<String> {
    request.headers().get(name).ok().flatten()
}

pub fn respond(response: http::Response) -> Result<Response> {
    let headers = Headers::new();
    for (name, value) in &response.headers {
        headers.set(name, value)?;
    }
    let builder = Response::builder().with_status(response.status).with_headers(headers);
    Ok(if response.body.is_empty() { builder.empty() } else { builder.fixed(response.body.into_bytes()) })
}

/// A request from the Worker to one of its objects, which no client can reach.
pub fn internal_request(method: Method, path: &str, body: Option<&[u8]>) -> Result<Request> {
    let mut init = RequestInit::new();
    init.with_method(method).with_body(body.map(|bytes| js_sys::Uint8Array::from(bytes).into()));
    Request::new_with_init(&format!("https://object{path}"), &init)
}
