//! MCP over Streamable HTTP, in both protocol eras. Any replica can answer any request.
//!
//! `handler` reads the `envelope` and its `era`, and `dispatch` answers by `method`. A `call` goes
//! through the pipeline, may be `streaming` notifications, and ends in a `reply`.

mod dispatch;
mod elicitation;
mod envelope;
mod era;
mod error;
mod handler;
mod legacy_sessions;
mod mcp_headers;
mod method;
mod parse_call;
mod questions;
mod reply_builder;
mod request_context;
mod response;
mod result;
mod result_meta;
mod streaming;
mod subscriptions;
mod upstream_reply;

pub use self::handler::*;
