//! Streamable HTTP.

pub mod body;
pub mod status;
mod transport;

pub use self::{body::*, transport::*};
