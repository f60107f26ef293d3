//! Who is calling: connections and their credentials, users and their sessions.

mod caller;
mod connection;
mod connection_list;
mod connection_snapshot;
mod credential;
mod human;
mod issuer;
pub mod jwt;
mod passkey;
mod person;
mod person_limits;
mod role;
mod session;
mod sso;
pub mod token_permissions;
mod user;

pub use self::{
    caller::*, connection::*, connection_list::*, connection_snapshot::*, credential::*, human::*,
    issuer::*, passkey::*, person::*, person_limits::*, role::*, session::*, sso::*,
    token_permissions::*, user::*,
};
