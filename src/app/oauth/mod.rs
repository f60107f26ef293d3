//! The built-in OAuth authorization server. It keeps nothing in memory, so each step of a flow may
//! come to another replica.

mod api;
mod clients;
mod consent;
mod service;
mod token_endpoint;

pub use self::{clients::*, service::*};
