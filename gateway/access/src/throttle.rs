//! Counts failed sign-ins by address. Successes are never counted, and a blocked address loses only its guesses.

use crate::token::Digest;
use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

const MAX_ENTRIES: usize = 10_000;
/// A token this long is taken to be beyond guessing, so it is checked even for a blocked address.
const UNGUESSABLE_BYTES: usize = 32;

#[derive(Clone, Copy)]
pub struct Rate {
    pub failures: u64,
    pub window_ms: u64,
}

struct Window {
    failures: u64,
    until: u64,
}

#[derive(Default)]
pub struct Throttle {
    windows: HashMap<String, Window>,
    /// Tokens that have passed from an address, so that a guesser there cannot lock its neighbour out.
    passed: HashSet<(String, Digest)>,
}

impl Throttle {
    /// The seconds for which `address` stays blocked.
    pub fn wait(&self, address: &str, rate: Rate, now: u64) -> Option<u64> {
        let window = self.windows.get(&network(address))?;
        (window.failures >= rate.failures && window.until > now).then(|| (window.until - now).div_ceil(1000))
    }

    pub fn may_try(&self, address: &str, token: &str, digest: &Digest, rate: Rate, now: u64) -> bool {
        token.len() >= UNGUESSABLE_BYTES || self.wait(address, rate, now).is_none() || self.has_passed(address, digest)
    }

    pub fn fail(&mut self, address: &str, rate: Rate, now: u64) {
        if self.windows.len() >= MAX_ENTRIES {
            // The worst offenders stay, so that a flood of new addresses does not free them.
            self.windows.retain(|_, window| window.until > now && window.failures >= rate.failures);
            let mut room = 0..MAX_ENTRIES / 2;
            self.windows.retain(|_, _| room.next().is_some());
        }
        let window = self.windows.entry(network(address)).or_insert(Window { failures: 0, until: 0 });
        if window.until <= now {
            *window = Window { failures: 0, until: now.saturating_add(rate.window_ms) };
        }
        window.failures += 1;
    }

    pub fn pass(&mut self, address: &str, digest: &Digest) {
        if self.passed.len() >= MAX_ENTRIES {
            self.passed.clear();
        }
        self.passed.insert((network(address), digest.clone()));
    }

    pub fn has_passed(&self, address: &str, digest: &Digest) -> bool {
        self.passed.contains(&(network(address), digest.clone()))
    }
}

/// One IPv6 subscriber holds a whole /64.
fn network(address: &str) -> String {
    match address.parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(IpAddr::V4(address)) => address.to_string(),
        Ok(IpAddr::V6(address)) => format!("{:x}/64", address.to_bits() >> 64),
        Err(_) => String::new(),
    }
}
