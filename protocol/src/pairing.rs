//! How the local server and the extension prove a shared secret to each other without sending it.
//!
//! Each proof is an HMAC of the prover's role, the port and both nonces. The role stops a proof from being sent back
//! to its author, and the port stops a stranger on another port from passing proofs between the real two.

use crate::Secret;
use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use std::fmt;

pub const VERSION: u32 = 1;

/// Fresh random bytes for each socket.
pub type Nonce = [u8; 32];

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
enum Frame {
    #[serde(rename = "pair-hello")]
    Hello { version: u32, nonce: String },
    #[serde(rename = "pair-challenge")]
    Challenge { nonce: String, proof: String },
    #[serde(rename = "pair-proof")]
    Proof { proof: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The other end sent something other than the next pairing frame.
    Unexpected,
    Version,
    WrongProof,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unexpected => "the other end does not speak browser-mcp pairing",
            Self::Version => "the extension and the server need different pairing versions; update both",
            Self::WrongProof => "the pairing code does not match; run `browser-mcp pair` and paste its code",
        })
    }
}

impl std::error::Error for Error {}

/// The extension's side.
pub struct Device {
    secret: Secret,
    port: u16,
    nonce: Nonce,
}

impl Device {
    /// Returns the first message to send. `port` is the one that was dialled.
    pub fn start(secret: &Secret, port: u16, nonce: Nonce) -> (Self, String) {
        let hello = Frame::Hello { version: VERSION, nonce: hex::encode(nonce) };
        (Self { secret: secret.clone(), port, nonce }, crate::tunnel::to_text(&hello))
    }

    /// Checks the server's first message and returns the proof to send. The tunnel starts after that.
    pub fn finish(self, challenge: &str) -> Result<String, Error> {
        let Ok(Frame::Challenge { nonce, proof }) = serde_json::from_str(challenge) else {
            return Err(Error::Unexpected);
        };
        let proofs = Proofs::new(&self.secret, self.port, &self.nonce, &decode_nonce(&nonce)?)?;
        if !proofs.server.matches(&proof) {
            return Err(Error::WrongProof);
        }
        Ok(crate::tunnel::to_text(&Frame::Proof { proof: proofs.device.expose().into() }))
    }
}

/// The local server's side.
pub struct Server {
    expected: Secret,
}

impl Server {
    /// Reads the extension's first message and returns the challenge to send. `port` is the one being listened on.
    pub fn start(secret: &Secret, port: u16, nonce: Nonce, hello: &str) -> Result<(Self, String), Error> {
        let Ok(Frame::Hello { version, nonce: device_nonce }) = serde_json::from_str(hello) else {
            return Err(Error::Unexpected);
        };
        if version != VERSION {
            return Err(Error::Version);
        }
        let proofs = Proofs::new(secret, port, &decode_nonce(&device_nonce)?, &nonce)?;
        let challenge = Frame::Challenge { nonce: hex::encode(nonce), proof: proofs.server.expose().into() };
        Ok((Self { expected: proofs.device }, crate::tunnel::to_text(&challenge)))
    }

    /// Checks the extension's second message.
    pub fn finish(self, proof: &str) -> Result<(), Error> {
        match serde_json::from_str(proof) {
            Ok(Frame::Proof { proof }) if self.expected.matches(&proof) => Ok(()),
            Ok(Frame::Proof { .. }) => Err(Error::WrongProof),
            _ => Err(Error::Unexpected),
        }
    }
}

/// A new pairing code: 128 bits as eight groups of four hex digits.
pub fn new_code(random: [u8; 16]) -> Secret {
    Secret::new(random.chunks(2).map(hex::encode).collect::<Vec<_>>().join("-"))
}

struct Proofs {
    server: Secret,
    device: Secret,
}

impl Proofs {
    fn new(secret: &Secret, port: u16, device_nonce: &Nonce, server_nonce: &Nonce) -> Result<Self, Error> {
        // A code reads the same however it was cased, spaced or quoted when pasted.
        let key: Vec<u8> =
            secret.expose().bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase()).collect();
        if key.is_empty() {
            return Err(Error::WrongProof);
        }
        let mac = Hmac::<Sha256>::new_from_slice(&key).map_err(|_| Error::WrongProof)?;
        let nonces = format!("{}\n{}", hex::encode(device_nonce), hex::encode(server_nonce));
        let prove = |role: &str| {
            let message = format!("browser-mcp pairing {VERSION}\n{role}\n{port}\n{nonces}");
            Secret::new(hex::encode(mac.clone().chain_update(message).finalize().into_bytes()))
        };
        Ok(Self { server: prove("server"), device: prove("device") })
    }
}

fn decode_nonce(text: &str) -> Result<Nonce, Error> {
    hex::FromHex::from_hex(text).map_err(|_| Error::Unexpected)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(typed: &str, dialled: u16) -> Result<(), Error> {
        let (device, hello) = Device::start(&Secret::new(typed), dialled, [1; 32]);
        let (server, challenge) = Server::start(&Secret::new("ab12-cd34"), 7777, [2; 32], &hello)?;
        server.finish(&device.finish(&challenge)?)
    }

    #[test]
    fn needs_the_same_code_and_port() {
        assert_eq!(pair("ab12-cd34", 7777), Ok(()));
        assert_eq!(pair("\u{feff} \"AB12 CD34\"\r\n", 7777), Ok(()));
        assert_eq!(pair("ab12-cd35", 7777), Err(Error::WrongProof));
        assert_eq!(pair("", 7777), Err(Error::WrongProof));
        assert_eq!(pair("ab12-cd34", 7778), Err(Error::WrongProof));
    }

    #[test]
    fn refuses_a_reflected_or_replayed_proof() {
        let secret = new_code([7; 16]);
        let (device, hello) = Device::start(&secret, 7777, [1; 32]);
        let (server, challenge) = Server::start(&secret, 7777, [1; 32], &hello).unwrap();
        assert_eq!(server.finish(&challenge.replace("pair-challenge", "pair-proof")), Err(Error::WrongProof));

        let old_proof = device.finish(&challenge).unwrap();
        let (server, _) = Server::start(&secret, 7777, [3; 32], &hello).unwrap();
        assert_eq!(server.finish(&old_proof), Err(Error::WrongProof));
        let (device, _) = Device::start(&secret, 7777, [4; 32]);
        assert_eq!(device.finish(&challenge), Err(Error::WrongProof));
    }
}
