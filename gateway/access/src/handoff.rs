//! The ticket in a handoff's link: the handoff's ID, an expiry and a seal, all in hex.
//!
//! The seal lets the Worker drop an invented or expired link without asking any object, so nothing is stored for a
//! link. It grants nothing: the device answers only what is encrypted under its phone's key.

use crate::token::Sealer;
use browser_mcp_protocol::Secret;
use browser_mcp_protocol::tunnel::{MAX_HANDOFF_MS, is_device_id};

const ID_DIGITS: usize = 32;
const EXPIRY_DIGITS: usize = 12;
const SEAL_DIGITS: usize = 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Ticket {
    pub handoff: String,
    pub expires: u64,
}

impl Ticket {
    /// None unless `handoff` is 32 hex digits.
    pub fn new(handoff: &str, lifetime_ms: u64, now: u64) -> Option<Self> {
        let is_id = handoff.len() == ID_DIGITS && handoff.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| Self { handoff: handoff.into(), expires: now + lifetime_ms.min(MAX_HANDOFF_MS) })
    }

    /// None unless this gateway wrote `text` for this device.
    pub fn read(text: &str, device: &str, sealer: &impl Sealer) -> Option<Self> {
        let (handoff, rest) = text.split_at_checked(ID_DIGITS).filter(|_| is_device_id(device))?;
        let expires = u64::from_str_radix(rest.get(..EXPIRY_DIGITS)?, 16).ok()?;
        let ticket = Self { handoff: handoff.into(), expires };
        Secret::new(ticket.write(device, sealer)).matches(text).then_some(ticket)
    }

    pub fn write(&self, device: &str, sealer: &impl Sealer) -> String {
        let body = format!("{}{:0EXPIRY_DIGITS$x}", self.handoff, self.expires);
        let seal: String = sealer.hash(&format!("handoff/{device}/{body}")).chars().take(SEAL_DIGITS).collect();
        body + &seal
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::token::Digest;

    struct Keyed(&'static str);

    impl Sealer for Keyed {
        fn hash(&self, text: &str) -> String {
            Digest::of(self.0, text).as_str().into()
        }
    }

    #[test]
    fn a_ticket_is_good_only_unchanged_for_its_device_and_gateway() {
        let ticket = Ticket::new(&"a1".repeat(16), u64::MAX, 1000).unwrap();
        assert_eq!(ticket.expires, 1000 + MAX_HANDOFF_MS);
        let text = ticket.write("laptop", &Keyed("ours"));
        assert_eq!(Ticket::read(&text, "laptop", &Keyed("ours")), Some(ticket));
        assert_eq!(Ticket::read(&text, "desktop", &Keyed("ours")), None);
        assert_eq!(Ticket::read(&text, "laptop", &Keyed("theirs")), None);
        for at in 0..text.len() {
            let (before, after) = text.split_at(at);
            let other = if after.starts_with('f') { "e" } else { "f" };
            for middle in [other, "é", "+", ""] {
                let changed = format!("{before}{middle}{}", after.split_at(1).1);
                assert_eq!(Ticket::read(&changed, "laptop", &Keyed("ours")), None, "{changed}");
            }
        }
        assert_eq!(Ticket::new("../admin", 1, 1), None);
    }
}
