//! The queries behind each store port.

mod activity;
mod approvals;
mod checkpoints;
mod identity;
pub mod ledger;
mod oauth;
mod replicas;
mod sessions;
mod sink_health;

pub use self::oauth::*;
