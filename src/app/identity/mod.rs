//! Authenticating agents, and managing connections and users.

mod access_token_cache;
mod agent_authenticator;
mod configured_connections;
mod connections;
mod jwt_authenticator;
mod passwords;
mod people;
mod person_names;
mod runtime_config;
mod sso_users;
mod users;

pub use self::{
    agent_authenticator::*, connections::*, jwt_authenticator::*, passwords::*, person_names::*,
    runtime_config::*, sso_users::*, users::*,
};
