//! Wires the use cases to the adapters that the config names.

mod backends;
mod components;
mod issuers;
mod loaded_config;
mod server;
mod sinks;
mod tasks;
mod tenant;

pub use self::{backends::*, server::*, tasks::*, tenant::*};
