//! The use cases, and the composition root (`config`, `compose`, `cli`) that wires them to adapters.

mod approvals;
mod audit;
mod authorization;
mod brain;
mod callers;
pub mod cli;
mod compose;
mod config;
mod connections;
mod console;
mod delivery;
mod errand;
mod federation;
mod floods;
mod gauges;
mod guardian;
mod held;
mod holding;
mod humans;
mod pinning;
mod pipeline;
mod receipts;
mod records;
mod setup;
mod tenant;
mod upkeep;
mod users;
