//! The one use case behind every door: decide, record, run, record.

mod call;
mod call_telemetry;
mod commit_outcome;
mod relay;
mod run_tool;
mod service;
#[cfg(test)]
mod tests;

pub use self::service::*;
