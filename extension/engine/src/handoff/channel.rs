//! The encryption of a phone's view, and the order that keeps a message from counting twice. It does no I/O.

use aes_gcm::aead::{Aead, Payload};
use aes_gcm::{Aes256Gcm, KeyInit};
use base64::prelude::*;

const NONCE_BYTES: usize = 12;
pub type Nonce = [u8; NONCE_BYTES];

pub struct PhoneKey(Aes256Gcm);

fn context(handoff: &str, rest: &str) -> String {
    format!("browser-mcp handoff 1\n{handoff}\n{rest}")
}

impl PhoneKey {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        Aes256Gcm::new_from_slice(bytes).ok().map(Self)
    }

    /// A message from the phone for this handoff, with its nonce.
    pub fn open(&self, handoff: &str, data: &str) -> Option<(Nonce, Vec<u8>)> {
        let bytes = BASE64_STANDARD.decode(data).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let clear = self.0.decrypt(&(*nonce).into(), Payload { msg, aad: context(handoff, "phone").as_bytes() });
        Some((*nonce, clear.ok()?))
    }

    /// The answer to the message whose nonce was `asked`, and to no other.
    pub fn seal_answer(&self, handoff: &str, asked: &Nonce, nonce: Nonce, clear: &[u8]) -> String {
        self.seal(&context(handoff, &format!("browser\n{}", BASE64_STANDARD.encode(asked))), nonce, clear)
    }

    fn seal(&self, context: &str, nonce: Nonce, msg: &[u8]) -> String {
        // It fails only beyond 64 GiB.
        let sealed = self.0.encrypt(&nonce.into(), Payload { msg, aad: context.as_bytes() }).unwrap_or_default();
        BASE64_STANDARD.encode([nonce.as_slice(), &sealed].concat())
    }
}

/// Pictures and input travel side by side, so each has a count of its own to exceed.
pub struct Order {
    /// New with each service worker, which has forgotten the counts.
    pub epoch: String,
    last_look: u64,
    last_input: u64,
}

impl Order {
    pub fn new(epoch: String) -> Self {
        Self { epoch, last_look: 0, last_input: 0 }
    }

    pub fn admits(&mut self, epoch: &str, count: u64, is_look: bool) -> bool {
        let last = if is_look { &mut self.last_look } else { &mut self.last_input };
        let is_fresh = epoch == self.epoch && count > *last;
        if is_fresh {
            *last = count;
        }
        is_fresh
    }

    pub fn count(&self) -> u64 {
        self.last_look.max(self.last_input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_opens_only_whole_under_its_key_handoff_and_direction() {
        let key = PhoneKey::new(&[1; 32]).unwrap();
        let sent = key.seal(&context("a", "phone"), [2; 12], b"tap");
        assert_eq!(key.open("a", &sent), Some(([2; 12], b"tap".to_vec())));
        assert_eq!(key.open("b", &sent), None);
        assert_eq!(PhoneKey::new(&[3; 32]).unwrap().open("a", &sent), None);
        assert_eq!(key.open("a", &key.seal_answer("a", &[2; 12], [4; 12], b"tap")), None);
        let bytes = BASE64_STANDARD.decode(&sent).unwrap();
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_eq!(key.open("a", &BASE64_STANDARD.encode(changed)), None);
            assert_eq!(key.open("a", &BASE64_STANDARD.encode(&bytes[..at])), None);
        }
    }

    #[test]
    fn however_messages_are_repeated_and_shuffled_input_counts_once_and_in_order() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut order = Order::new("now".into());
            let mut inputs = Vec::new();
            for _ in 0..100 {
                let (epoch, count) = (if random.bool() { "now" } else { "before" }, random.u64(0..60));
                let is_look = count % 3 == 0;
                if order.admits(epoch, count, is_look) && !is_look {
                    assert_eq!(epoch, "now");
                    inputs.push(count);
                }
            }
            assert!(!inputs.is_empty() && inputs.is_sorted_by(|a, b| a < b), "seed {seed}: {inputs:?}");
            assert!(order.admits("now", order.count() + 1, false));
        }
    }
}
