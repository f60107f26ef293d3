//! The client side of MCP: other servers, over Streamable HTTP or stdio, in either era.

mod call;
mod catalog;
mod connector;
mod dialer;
pub mod http;
mod link_state;
pub mod mcp_headers;
mod message;
mod notifications;
mod session;
pub mod stdio;
mod supervisor;
mod transport;
mod upstream_client;

pub use self::{connector::*, dialer::*, mcp_headers::*, message::*, transport::*};
