//! The database. The journal makes every change that the ledger records, and the stores read.

mod activity;
mod approvals;
mod change;
mod checkpoints;
mod committed_permit;
mod identity;
mod journal;
mod lease;
mod ledger;
mod oauth;
mod replicas;
mod restore;
mod sessions;
mod sink_health;

pub use self::{
    activity::*, approvals::*, change::*, checkpoints::*, committed_permit::*, identity::*,
    journal::*, lease::*, ledger::*, oauth::*, replicas::*, restore::*, sessions::*,
    sink_health::*,
};
