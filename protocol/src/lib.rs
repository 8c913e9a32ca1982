//! MCP messages, tunnel frames and relay logic, without I/O.

pub mod mcp;
pub mod pairing;
mod secret;
pub mod tunnel;

pub use secret::Secret;
