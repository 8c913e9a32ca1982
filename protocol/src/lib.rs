//! MCP messages, tunnel frames and relay logic, without I/O.
