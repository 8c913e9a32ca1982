//! The Cloudflare Worker that relays MCP to a browser.
