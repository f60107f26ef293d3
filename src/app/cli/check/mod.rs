//! `doorward check`: validates the config, and tries each backend.

mod brain;
mod issuers;
mod replicas;
mod report;
mod run;
mod sinks;
mod upstreams;

pub use self::run::*;
