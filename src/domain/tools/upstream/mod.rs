//! Other MCP servers: what they offer, what of it was accepted, and how it is named.

mod catalog;
mod listing;
mod mount;
mod pins;
mod resource_router;

pub use self::{catalog::*, listing::*, mount::*, pins::*, resource_router::*};
