//! The use cases, and the composition root (`config`, `compose`, `cli`) that wires them to adapters.

mod audit;
mod brain;
mod callers;
pub mod cli;
mod compose;
mod config;
mod connections;
mod floods;
mod pinning;
mod pipeline;
mod records;
mod setup;
mod tenant;
