//! The use cases, and the composition root (`config`, `compose`, `cli`) that wires them to adapters.

mod admin;
mod approvals;
mod calls;
pub mod cli;
#[cfg(compile_fail)]
mod compile_fail;
mod compose;
mod config;
mod identity;
mod ledger;
mod notes;
mod oauth;
mod operations;
mod receipts;
mod retry;
mod sinks;
mod stores;
mod tenants;
mod upstream_login;
