//! Streamable HTTP, and the HTTP+SSE that came before it.

pub mod body;
mod endpoint;
pub mod legacy_sse;
pub mod status;
mod transport;

pub use self::{body::*, endpoint::*, transport::*};
