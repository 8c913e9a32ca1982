use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::fmt;
use subtle::ConstantTimeEq;

/// A token or key. It prints as a placeholder and compares in constant time, but serialises in clear.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// The clear text, for the few places that must send or store it.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Compares digests, so the time taken reveals neither a common prefix nor a difference in length.
    pub fn matches(&self, candidate: &str) -> bool {
        Sha256::digest(&self.0).ct_eq(&Sha256::digest(candidate)).into()
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.matches(&other.0)
    }
}

impl Eq for Secret {}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[redacted]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_only_itself_and_never_prints() {
        let secret = Secret::new("hunter2");
        assert!(secret.matches("hunter2"));
        assert!(["", "hunter", "hunter22", "Hunter2"].iter().all(|other| !secret.matches(other)));
        assert_eq!(format!("{:?}", Some(secret)), "Some([redacted])");
    }
}
