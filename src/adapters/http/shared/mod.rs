//! What several groups of routes share.

mod agent_request;
pub mod bearer;
pub mod body;
mod capacity;
pub mod header;
mod hold_body;
pub mod host_guard;
mod oauth_settings;
mod problem;
pub mod request_span;
mod state;

pub use self::{
    agent_request::*, bearer::*, body::*, capacity::*, hold_body::*, oauth_settings::*, problem::*,
    state::*,
};
