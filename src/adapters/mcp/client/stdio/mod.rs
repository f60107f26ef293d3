//! MCP over the pipes of one child process, which all callers share.

mod child;
pub mod lines;
mod pending_requests;
mod transport;

pub use self::{child::*, lines::*, transport::*};
