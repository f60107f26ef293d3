//! The queries behind each store port.

mod activity_summaries;
mod approval_reader;
mod checkpoints;
mod identity_reader;
pub mod ledger_reader;
mod oauth;
mod people;
mod pruning;
pub mod quotas;
mod reloads;
mod replicas;
mod sessions;
mod sink_health;
mod sso_logins;
mod upstream_logins;

pub use self::oauth::*;
