//! Authenticating agents, and managing connections and users.

mod access_token_cache;
mod agent_authenticator;
mod connections;
mod jwt_authenticator;
mod runtime_config;
mod users;

pub use self::{
    agent_authenticator::*, connections::*, jwt_authenticator::*, runtime_config::*, users::*,
};
