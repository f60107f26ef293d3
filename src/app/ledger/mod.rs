//! Reading the ledger: receipts, verification, recovery and activity counts.

mod activity;
mod recovery;
pub mod scan;

pub use self::{activity::*, recovery::*};
