//! The HTTP+SSE transport of 2024-11-05: one long GET is the session, and carries the answer to every POST.

use super::exchange::PING_EVERY_MS;
use super::{ClientEvent, ExchangeId, Relay};
use crate::http::{Head, Response};
use crate::tunnel::{Caller, Grant};

/// It is never stored: an open stream keeps a relay awake, and does not outlive a restart.
pub struct Stream {
    pub exchange: ExchangeId,
    pub caller: Caller,
    used_at: u64,
    pub ping_at: u64,
}

impl Relay {
    pub(super) fn listen(
        &mut self,
        exchange: ExchangeId,
        head: &Head,
        endpoint: &str,
        now: u64,
    ) -> Result<(), Response> {
        let id = self.random_id();
        let caller = Caller { session: Some(id.clone()), revision: Some("2024-11-05".into()), ..Caller::default() };
        let caller = self.apply_grant(caller, head).map_err(|(status, text)| Response::error(status, &text))?;
        let limit = self.config.limits.max_streams;
        if self.streams.len() >= limit {
            let text = format!("too many SSE sessions: the limit is {limit}. Close one, or use the /mcp URL.");
            return Err(Response::error(503, &text));
        }
        self.emit(exchange, ClientEvent::Open);
        self.emit(exchange, ClientEvent::Endpoint(format!("{endpoint}{id}")));
        self.streams.insert(id, Stream { exchange, caller, used_at: now, ping_at: now + PING_EVERY_MS });
        Ok(())
    }

    pub(super) fn use_stream(&mut self, id: &str, grant: &Grant, now: u64) -> Option<&mut Stream> {
        let stream = self.streams.get_mut(id).filter(|stream| stream.caller.grant.id == grant.id)?;
        stream.used_at = now;
        Some(stream)
    }

    pub(super) fn tend_streams(&mut self, now: u64) {
        let mut idle = Vec::new();
        let mut due = Vec::new();
        for (id, stream) in self.streams.iter_mut().filter(|(_, stream)| stream.ping_at <= now) {
            stream.ping_at = now + PING_EVERY_MS;
            if self.calls.values().any(|call| call.caller.session.as_ref() == Some(id)) {
                stream.used_at = now;
            }
            match self.config.limits.stream_idle_ms {
                Some(limit) if now.saturating_sub(stream.used_at) >= limit => idle.push(stream.exchange),
                _ => due.push(stream.exchange),
            }
        }
        due.into_iter().for_each(|exchange| self.emit(exchange, ClientEvent::Ping));
        self.close_streams(|stream| idle.contains(&stream.exchange), now);
    }

    pub(super) fn close_streams(&mut self, wanted: impl Fn(&Stream) -> bool, now: u64) {
        for (id, stream) in Vec::from_iter(self.streams.extract_if(.., |_, stream| wanted(stream))) {
            self.end_calls_of_session(&id, now);
            self.emit(stream.exchange, ClientEvent::End);
        }
    }
}
