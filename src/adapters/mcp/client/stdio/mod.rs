//! MCP over the pipes of one child process.

mod child;
pub mod lines;
mod package_download;
mod sandbox;
pub mod sandbox_launcher;
mod transport;

pub use self::{child::*, lines::*, sandbox::*, transport::*};
