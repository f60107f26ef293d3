//! OAuth over HTTP.

pub mod resource_metadata;
pub mod server;
