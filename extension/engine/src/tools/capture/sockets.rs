//! The messages of a tab's WebSockets.

use super::listing::{Filter, Ring, ViewAction, cleared, is_open_to, newest, number_at};
use super::mask::Mask;
use super::sessions::debugged_tab;
use crate::Engine;
use crate::driver::cdp::Event;
use crate::state::tab::TabState;
use crate::tools::Observer;
use crate::tools::prelude::*;
use std::rc::Rc;

const MOST_LISTED: usize = 100;
const LISTED_CHARACTERS: usize = 500;
/// More is kept than listed, for the filter and so that most messages can be masked as whole JSON.
const KEPT_CHARACTERS: usize = 4000;
const TEXT_OPCODE: u8 = 1;

struct Frame {
    url: Rc<str>,
    /// The page that the tab showed.
    page: String,
    direction: &'static str,
    opcode: u8,
    payload: String,
    ts: u64,
}

#[derive(Default)]
struct Sockets {
    /// Request ids and addresses.
    open: Ring<(String, Rc<str>), 256>,
    frames: Ring<Frame, 200>,
}

pub struct Recorder;

impl Observer for Recorder {
    fn cdp_event(&self, engine: &Rc<Engine>, tab: &Rc<TabState>, event: &Event) {
        let Some(name) = event.method.strip_prefix("Network.webSocket") else { return };
        let (sockets, id) = (tab.slots.get::<Sockets>(), text_at(event.params, "/requestId"));
        let mut sockets = sockets.borrow_mut();
        match name {
            "Created" => {
                sockets.open.push((id.to_owned(), clip(text_at(event.params, "/url"), KEPT_CHARACTERS).into()))
            }
            "Closed" => sockets.open.items.retain(|(open, _)| open != id),
            "FrameSent" | "FrameReceived" => {
                let url = sockets.open.items.iter().find(|(open, _)| open == id).map(|(_, url)| url.clone());
                sockets.frames.push(Frame {
                    url: url.unwrap_or_default(),
                    page: clip(&tab.navigation.borrow().url, LISTED_CHARACTERS),
                    direction: if name == "FrameSent" { "sent" } else { "received" },
                    opcode: number_at(event.params, "/response/opcode").unwrap_or_default() as u8,
                    payload: clip(text_at(event.params, "/response/payloadData"), KEPT_CHARACTERS),
                    ts: engine.browser.now(),
                });
            }
            _ => {}
        }
    }
}

args!(
    struct WsArgs { action: ViewAction = ViewAction::View, filter: Option<String>, clear: bool = false }
);

pub const WS: Tool = tool! {
    name: "ws",
    about: "List the WebSocket messages that the tab sent and received.",
    details: "Keeps 200 and lists the newest 100, each cut at 500 characters, with credentials as `***`. A binary one (opcode 2) is in base64. \
              `filter` is a case-blind substring of the URL or payload. `clear` empties the buffer after reading. A socket that was opened \
              before an agent first used the tab has an empty `url`.",
    effect: Reads, on: Tab, needs: ["debugger"], run: ws(WsArgs),
};

async fn ws(call: &Call, args: WsArgs) -> Result<Output> {
    let tab = debugged_tab(call).await?;
    let sockets = tab.state.slots.get::<Sockets>();
    if args.action == ViewAction::Clear {
        sockets.borrow_mut().frames = Ring::default();
        return Ok(cleared());
    }
    let (mask, filter) = (Mask::of(&tab).await, Filter::new(args.filter.as_deref()));
    let frames = &mut sockets.borrow_mut().frames;
    // A socket with no address could be any site's.
    let is_open =
        |frame: &&Frame| is_open_to(call, &frame.url, &[&frame.page]) && !(frame.url.is_empty() && call.limits_sites());
    let rows = frames.items.iter().filter(is_open).filter_map(|frame| {
        let payload = if frame.opcode == TEXT_OPCODE { mask.body(&frame.payload) } else { frame.payload.clone() };
        let url = mask.url(&frame.url);
        filter.admits(&[&url, &payload]).then(|| {
            let (url, payload) = (clip(&url, LISTED_CHARACTERS), clip(&payload, LISTED_CHARACTERS));
            json!({"url": url, "direction": frame.direction, "opcode": frame.opcode, "payload": payload, "ts": frame.ts})
        })
    });
    let rows = newest(call, rows.collect(), MOST_LISTED, frames.dropped);
    if args.clear {
        *frames = Ring::default();
    }
    Ok(Output::json(
        json!({"count": rows.len(), "frames": rows, "note": "Captured since an agent first used this tab."}),
    ))
}
