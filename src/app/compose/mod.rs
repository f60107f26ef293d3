//! Wires the use cases to the adapters that the config names.

mod backends;
mod issuers;
mod loaded_config;
mod reloadable_components;
mod search_models;
mod server;
mod sinks;
mod tasks;
mod tenant;
mod upstream;

pub use self::{backends::*, server::*, tasks::*, tenant::*};
