//! `WebSocket` and `fetch`.

use async_trait::async_trait;
use base64::Engine as _;
use browser_mcp_engine::host::{FileAnswer, FileBody};
use futures::channel::mpsc::UnboundedSender;
use js_sys::{Promise, Uint8Array};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::{describe, json, property};
use crate::platform::{HttpAnswer, Network, Socket, SocketEvent};

const FETCH_TIMEOUT_MS: u32 = 10_000;
/// Base64 of more than this would strain wasm's memory, which never shrinks.
const MAX_FILE_BYTES: u64 = 256 << 20;
const TRANSFER_TIMEOUT_MS: u32 = 600_000;
/// Above the 25 MiB that a page can be given.
const MAX_TRANSFER_BYTES: u64 = 32 << 20;
const MAX_TEXT_BYTES: u64 = 1 << 20;

#[wasm_bindgen]
extern "C" {
    type WebSocket;
    #[wasm_bindgen(constructor, catch)]
    fn new(url: &str) -> Result<WebSocket, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn send(this: &WebSocket, text: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(method)]
    fn close(this: &WebSocket, code: u16);
    #[wasm_bindgen(method, getter, js_name = bufferedAmount)]
    fn buffered_amount(this: &WebSocket) -> f64;
    #[wasm_bindgen(method, js_name = addEventListener)]
    fn listen(this: &WebSocket, event: &str, listener: &Closure<dyn FnMut(JsValue)>);
    #[wasm_bindgen(method, js_name = removeEventListener)]
    fn unlisten(this: &WebSocket, event: &str, listener: &Closure<dyn FnMut(JsValue)>);

    type Response;
    fn fetch(url: &str, options: &JsValue) -> Promise;
    #[wasm_bindgen(method, getter)]
    fn status(this: &Response) -> u16;
    #[wasm_bindgen(method)]
    fn blob(this: &Response) -> Promise;

    type Blob;
    #[wasm_bindgen(method, getter)]
    fn size(this: &Blob) -> f64;
    #[wasm_bindgen(method)]
    fn slice(this: &Blob, start: f64, end: f64) -> JsValue;
    #[wasm_bindgen(method, js_name = arrayBuffer)]
    fn array_buffer(this: &Blob) -> Promise;

    #[wasm_bindgen(js_namespace = AbortSignal, js_name = timeout)]
    fn abort_after(ms: u32) -> JsValue;
}

const SOCKET_EVENTS: [&str; 3] = ["open", "message", "close"];

pub struct WebNetwork;

struct OpenSocket {
    socket: WebSocket,
    listener: Closure<dyn FnMut(JsValue)>,
}

impl Socket for OpenSocket {
    fn close(&self, code: u16) {
        self.socket.close(code);
    }

    fn send(&self, text: &str) {
        // A socket that cannot send reports its close next.
        let _ = self.socket.send(text);
    }

    fn unsent_bytes(&self) -> u64 {
        self.socket.buffered_amount() as u64
    }
}

impl Drop for OpenSocket {
    fn drop(&mut self) {
        for event in SOCKET_EVENTS {
            self.socket.unlisten(event, &self.listener);
        }
    }
}

fn read_event(event: &JsValue) -> Option<SocketEvent> {
    match property(event, "type")?.as_string()?.as_str() {
        "open" => Some(SocketEvent::Opened),
        "message" => property(event, "data")?.as_string().map(SocketEvent::Text),
        _ => Some(SocketEvent::Closed { code: property(event, "code")?.as_f64()? as u16 }),
    }
}

#[async_trait(?Send)]
impl Network for WebNetwork {
    fn dial(&self, url: &str, events: UnboundedSender<SocketEvent>) -> Option<Box<dyn Socket>> {
        let socket = WebSocket::new(url).ok()?;
        let listener = Closure::new(move |event: JsValue| {
            if let Some(event) = read_event(&event) {
                let _ = events.unbounded_send(event);
            }
        });
        for event in SOCKET_EVENTS {
            socket.listen(event, &listener);
        }
        Some(Box::new(OpenSocket { socket, listener }))
    }

    async fn request(&self, url: &str, options: Value) -> Option<HttpAnswer> {
        let response = call_relay(url, options, &JsValue::UNDEFINED, FETCH_TIMEOUT_MS).await.ok()?;
        let body = body(&response, MAX_TEXT_BYTES).await.unwrap_or_default();
        Some(HttpAnswer { status: response.status(), body: String::from_utf8_lossy(&body).into_owned() })
    }

    async fn transfer(&self, url: &str, options: Value, content: FileBody) -> Result<FileAnswer, String> {
        let content = match content {
            FileBody::None => JsValue::UNDEFINED,
            FileBody::Bytes(bytes) => Uint8Array::from(bytes.as_slice()).into(),
            FileBody::Saved { url, size, range } => {
                let blob = async { settle::<Blob>(open_local(&url).await?.blob()).await };
                let blob = blob
                    .await
                    .map_err(|why| format!("the saved file cannot be read, and may have been moved ({why})"))?;
                if blob.size() as u64 != size {
                    return Err("the saved file has changed since it was downloaded".into());
                }
                blob.slice(range.start as f64, range.end as f64)
            }
        };
        let response = call_relay(url, options, &content, TRANSFER_TIMEOUT_MS).await?;
        Ok(FileAnswer { status: response.status(), body: body(&response, MAX_TRANSFER_BYTES).await? })
    }
}

async fn call_relay(url: &str, mut options: Value, content: &JsValue, timeout_ms: u32) -> Result<Response, String> {
    // Neither the person's cookies nor a redirect may take part: the request can carry the device token.
    let fixed = [("credentials", "omit"), ("redirect", "manual"), ("cache", "no-store")];
    let fields = options.as_object_mut().ok_or("the options of a request must be an object")?;
    fields.extend(fixed.map(|(name, value)| (name.into(), value.into())));
    let options = json::to_js(&options)?;
    js_sys::Reflect::set(&options, &"signal".into(), &abort_after(timeout_ms)).map_err(describe)?;
    if !content.is_undefined() {
        js_sys::Reflect::set(&options, &"body".into(), content).map_err(describe)?;
    }
    settle(fetch(url, &options)).await
}

pub async fn read_base64(url: &str) -> Result<String, String> {
    Ok(base64::engine::general_purpose::STANDARD.encode(body(&open_local(url).await?, MAX_FILE_BYTES).await?))
}

/// Reads what is already on this machine. A web URL is refused, as it would be fetched with the person's cookies.
async fn open_local(url: &str) -> Result<Response, String> {
    let url = url::Url::parse(url).map_err(|error| format!("fetch.base64 got a bad URL: {error}"))?;
    if !matches!((url.scheme(), url.host()), ("file" | "blob" | "data", None)) {
        return Err("fetch.base64 reads only local file:, blob: and data: URLs".into());
    }
    settle(fetch(url.as_str(), &json::to_js(&json!({}))?)).await
}

async fn body(response: &Response, limit: u64) -> Result<Vec<u8>, String> {
    let blob: Blob = settle(response.blob()).await?;
    let size = blob.size() as u64;
    if size > limit {
        return Err(format!("The file has {size} bytes, over the limit of {} MiB", limit >> 20));
    }
    Ok(Uint8Array::new(&settle::<JsValue>(blob.array_buffer()).await?).to_vec())
}

pub(super) async fn settle<T: JsCast>(promise: Promise) -> Result<T, String> {
    JsFuture::from(promise).await.map(JsCast::unchecked_into).map_err(describe)
}
