//! The configuration: a TOML file under `DOORWARD_*` variables, checked as a whole.
//!
//! A `…Section` is a part of the file as written. Its `resolve` gives what the program uses.

mod approvals;
mod brain;
mod database;
mod environment;
mod file;
mod flow;
mod install_settings;
mod issuer;
mod key_error;
mod limits;
mod listen;
mod load;
mod merged_document;
mod misspelt_variables;
mod oauth;
mod policy;
mod profiles;
mod read_table;
mod reload;
mod resolved;
mod retention;
mod sandbox;
mod search;
mod secret;
mod setting_types;
mod sink;
mod sso;
mod telemetry;
mod tenant;
mod tenant_store_overlap;
#[cfg(test)]
mod tests;
mod upstream;
mod upstream_folder_access;

pub use self::{
    brain::*, database::*, issuer::*, merged_document::DEFAULT_FILE, resolved::*, search::*,
    sink::*, sso::*, telemetry::*, tenant::*, upstream::*, upstream_folder_access::is_given,
};
