//! `setTimeout` as a future.

use futures::channel::oneshot;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Closure<dyn FnMut()>, ms: i32) -> JsValue;
    #[wasm_bindgen(js_name = clearTimeout)]
    fn clear_timeout(id: &JsValue);
}

struct Timer {
    id: JsValue,
    _callback: Closure<dyn FnMut()>,
}

impl Drop for Timer {
    fn drop(&mut self) {
        clear_timeout(&self.id);
    }
}

/// Counts from this call, not from the first poll.
pub fn sleep(ms: u64) -> impl Future<Output = ()> {
    let (ring, rung) = oneshot::channel();
    let callback = Closure::once(move || {
        let _ = ring.send(());
    });
    // A delay that overflows 32 bits would fire at once.
    let timer = Timer { id: set_timeout(&callback, i32::try_from(ms).unwrap_or(i32::MAX)), _callback: callback };
    async move {
        let _ = rung.await;
        drop(timer);
    }
}
