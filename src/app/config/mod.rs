//! The configuration: a TOML file under `DOORWARD_*` variables, checked as a whole.
//!
//! A `…Section` is a part of the file as written. Its `resolve` gives what the program uses.

mod approvals;
mod brain;
mod database;
mod document;
mod environment;
mod exposure;
mod file;
mod install_settings;
mod issuer;
mod key_error;
mod limits;
mod listen;
mod load;
mod nesting;
mod oauth;
mod overlap;
mod policy;
mod reload;
mod resolved;
mod secret;
mod sink;
mod table;
mod telemetry;
mod tenant;
#[cfg(test)]
mod tests;
mod upstream;
mod value;

pub use self::{
    brain::*, database::*, issuer::*, resolved::*, sink::*, telemetry::*, tenant::*, upstream::*,
};
