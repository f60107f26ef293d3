//! The use cases, and the composition root (`config`, `compose`, `cli`) that wires them to adapters.

pub mod brain;
pub mod config;
