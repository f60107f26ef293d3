//! Sends each ledger to its sinks, in order and at least once. The ledger is the only buffer.

mod delivery;
mod delivery_loop;
mod dispatch;

pub use self::delivery::*;
