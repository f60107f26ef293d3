//! MCP as a client speaks it, and what both sides must spell alike.

pub mod bridge;
pub mod client;
pub mod protocol;
