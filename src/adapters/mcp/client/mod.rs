//! The client side of MCP: other servers, over Streamable HTTP or stdio, in either era.

mod call_request;
mod catalog;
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
mod upstream_factory;

pub use self::{dialer::*, mcp_headers::*, message::*, transport::*, upstream_factory::*};
