//! What agents may ask and what humans may ask, kept apart.

mod admin_api;
mod admin_error;
mod admin_views;
mod agent_api;
mod approval_api;
mod directory_api;
mod oauth_api;
mod sign_in_api;

pub use self::{
    admin_api::*, admin_error::*, admin_views::*, agent_api::*, approval_api::*, directory_api::*,
    oauth_api::*, sign_in_api::*,
};
