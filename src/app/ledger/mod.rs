//! Reading the ledger: receipts, verification, recovery and activity counts.

mod activity;
mod call_recovery;
pub mod scan;

pub use self::{activity::*, call_recovery::*};
