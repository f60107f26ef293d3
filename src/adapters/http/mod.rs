//! The HTTP server. A handler turns a request into a call of an inbound port, and its result into a
//! response. It decides nothing, and keeps nothing that a request depends on.

pub mod admin;
pub mod api;
mod console;
mod mcp;
mod oauth;
mod routes;
pub mod shared;

pub use self::routes::*;
