//! Logs, traces and metrics. The rest of the program writes to the `tracing` and `metrics` facades,
//! and this decides where that goes.

mod environment;
mod exporter;
mod logs;
mod prometheus;
pub mod propagation;
mod subscriber;
mod traces;

pub use self::{logs::*, prometheus::*, subscriber::*, traces::*};
