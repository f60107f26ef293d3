//! The ports, implemented over real things.

pub mod backup;
mod documents;
pub mod files;
pub mod http;
pub mod http_client;
pub mod jwks;
pub mod notes;
mod protocol;
pub mod signer;
pub mod sinks;
pub mod sql;
pub mod telemetry;
pub mod upstream;
