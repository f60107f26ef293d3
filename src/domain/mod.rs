//! Pure rules and types. No I/O, clock or randomness: those come in as arguments.

pub mod access;
pub mod approvals;
pub mod decision;
pub mod identity;
pub mod ledger;
pub mod limits;
pub mod notes;
pub mod oauth;
pub mod primitives;
pub mod secrets;
pub mod sinks;
#[cfg(test)]
pub mod testing;
pub mod tools;
