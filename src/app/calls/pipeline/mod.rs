//! The one use case behind every door: decide, record, run, record.

mod call;
mod observe;
mod outcome;
mod run;
mod service;
#[cfg(test)]
mod tests;

pub use self::service::*;
