//! Reading the ledger: receipts, verification, recovery and activity counts.

mod activity_counter;
mod call_recovery;
pub mod export;
mod key_rotation;
mod pacer;
mod pruning;
pub mod scan;

pub use self::{activity_counter::*, call_recovery::*, key_rotation::*, pruning::*};
