//! Whatever runs tools.

mod call_context;
mod tool_source;
mod upstream;

pub use self::{call_context::*, tool_source::*, upstream::*};
