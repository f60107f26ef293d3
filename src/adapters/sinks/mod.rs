//! The kinds of sink. Each is one file with an `open` function.

pub mod file;
mod http;
pub mod loki;
pub mod ntfy;
mod settings;
pub mod webhook;

use std::sync::Arc;

pub use self::settings::Settings;
use crate::{
    adapters::http_client::Pool,
    domain::{Invalid, name::TenantName},
    ports::{clock::Clock, sink::Sink},
};

/// Checks the settings, and touches nothing.
pub type Open = fn(&Settings, &Surroundings) -> Result<Arc<dyn Sink>, Invalid>;

/// What a sink may use beside its settings.
pub struct Surroundings<'a> {
    pub tenant: &'a TenantName,
    pub public_url: &'a str,
    pub clock: &'a Arc<dyn Clock>,
    pub shared: &'a Shared,
}

/// What all the sinks of a process have in common.
#[derive(Default)]
pub struct Shared {
    pool: Arc<Pool>,
    paces: ntfy::Paces,
    allowances: ntfy::Allowances,
}
