//! The client side of MCP: other servers, over Streamable HTTP or stdio, in either era.

mod bearer;
mod call_request;
mod calls_in_flight;
mod catalog;
mod change_notifications;
mod dialer;
pub mod http;
mod input_requests;
mod link_state;
pub mod mcp_headers;
mod message;
mod notifications;
mod pending_requests;
mod session;
pub mod stdio;
mod supervisor;
mod transport;
mod upstream_client;
mod upstream_factory;

mod upstream_pool;
pub use self::{
    bearer::*, dialer::*, mcp_headers::*, message::*, transport::*, upstream_factory::*,
};
