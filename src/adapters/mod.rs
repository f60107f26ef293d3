//! The ports, implemented over real things.

mod backup;
pub mod http;
pub mod keys;
mod ledger_archive;
pub mod mcp;
pub mod models;
pub mod notes;
pub mod oidc;
pub mod sinks;
pub mod sql;
pub mod support;
pub mod telemetry;

pub use self::{backup::*, ledger_archive::*};
