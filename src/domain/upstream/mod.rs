//! Other MCP servers: what they offer, what of it was accepted, and how it is named.

pub mod catalog;
pub mod mount;
pub mod pins;
pub mod resources;
