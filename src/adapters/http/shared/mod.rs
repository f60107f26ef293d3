//! What several groups of routes share.

mod admin_status;
mod agent_request;
pub mod bearer;
pub mod body;
pub mod header;
mod held_call_body;
pub mod host_guard;
mod oauth_settings;
mod problem_response;
mod request_limiter;
pub mod request_span;
mod state;
mod wrong_method;

pub use self::{
    admin_status::*, agent_request::*, bearer::*, body::*, held_call_body::*, oauth_settings::*,
    problem_response::*, request_limiter::*, state::*, wrong_method::*,
};
