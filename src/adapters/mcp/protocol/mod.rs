//! What MCP fixes for both of its sides: the server in `http::mcp`, and the client.

mod header_text;
mod log_level;
mod versions;

pub use self::{header_text::*, log_level::*, versions::*};
