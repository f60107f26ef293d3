//! The queries behind each store port.

mod activity_summaries;
mod approval_reader;
mod checkpoints;
mod identity_reader;
pub mod ledger_reader;
mod oauth;
mod replicas;
mod sessions;
mod sink_health;

pub use self::oauth::*;
