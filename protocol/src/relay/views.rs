//! Carries a phone's sealed messages to the device, and the sealed answers back. Nothing is stored or held for later.

use super::link::Link;
use super::{ClientEvent, ExchangeId, Output, Relay};
use crate::http::Response;
use crate::tunnel::{RelayFrame, ViewOutcome};
use serde_json::json;

/// A phone has two under way: one for the picture and one for input.
const MAX_PENDING: usize = 16;
const ANSWER_WITHIN_MS: u64 = 30_000;
const MAX_ANSWER_BYTES: usize = 4 << 20;

pub struct View {
    exchange: ExchangeId,
    pub deadline: u64,
}

impl Relay {
    /// The driver has checked the link that names `handoff`. The exchange gets one response.
    pub fn view(&mut self, handoff: &str, data: &str, now: u64) -> ExchangeId {
        let exchange = ExchangeId(self.next_serial());
        if !matches!(self.link, Link::Up { negotiated: true, .. }) {
            self.answer_view(exchange, Response::error(503, "device offline"));
        } else if self.views.len() >= MAX_PENDING {
            self.answer_view(exchange, Response::error(503, "device busy"));
        } else {
            let id = self.random_id();
            self.send(&RelayFrame::View { id: id.clone(), handoff: handoff.into(), data: data.into() });
            self.views.insert(id, View { exchange, deadline: now + ANSWER_WITHIN_MS });
        }
        exchange
    }

    pub(super) fn view_replied(&mut self, id: &str, outcome: ViewOutcome, data: &str) {
        let Some(view) = self.views.remove(id) else { return };
        let response = match outcome {
            _ if data.len() > MAX_ANSWER_BYTES => Response::error(502, "the device's answer is over 4 MiB"),
            ViewOutcome::Accepted => Response::json(200, &json!({"data": data})),
            ViewOutcome::Stale => Response::json(409, &json!({"error": "the message is not fresh", "data": data})),
            ViewOutcome::Unreadable => Response::error(403, "the message is not under the paired phone's key"),
            ViewOutcome::Ended => Response::error(410, "this handoff has ended"),
        };
        self.answer_view(view.exchange, response);
    }

    pub(super) fn abort_views(&mut self, which: impl Fn(&View) -> bool, status: u16, why: &str) {
        let aborted: Vec<_> = self.views.extract_if(.., |_, view| which(view)).collect();
        for (_, view) in aborted {
            self.answer_view(view.exchange, Response::error(status, why));
        }
    }

    fn answer_view(&mut self, exchange: ExchangeId, response: Response) {
        let response = response.with_header("cache-control", "no-store");
        self.outputs.push_back(Output::Client(exchange, ClientEvent::Response(response)));
    }
}
