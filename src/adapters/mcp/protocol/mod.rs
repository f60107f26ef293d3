//! What MCP fixes for both of its sides: the server in `http::mcp`, and the client.

mod header_encoding;
mod log_level;
mod versions;

pub use self::{header_encoding::*, log_level::*, versions::*};
