//! Reading the ledger: receipts, verification, recovery and activity counts.

mod activity_counter;
mod call_recovery;
pub mod export;
pub mod scan;

pub use self::{activity_counter::*, call_recovery::*};
