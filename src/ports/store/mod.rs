//! The database. The journal makes every change that the ledger records, and the stores read.

mod activity_summaries;
mod approval_reader;
mod checkpoints;
mod committed_permit;
mod identity_reader;
mod journal;
mod lease;
mod ledger_reader;
mod oauth;
mod people;
mod pruning;
mod reloads;
mod replicas;
mod restore_epoch;
mod sessions;
mod sink_health;
mod sso_logins;
mod state_change;
mod upstream_logins;

pub use self::{
    activity_summaries::*, approval_reader::*, checkpoints::*, committed_permit::*,
    identity_reader::*, journal::*, lease::*, ledger_reader::*, oauth::*, people::*, pruning::*,
    reloads::*, replicas::*, restore_epoch::*, sessions::*, sink_health::*, sso_logins::*,
    state_change::*, upstream_logins::*,
};
