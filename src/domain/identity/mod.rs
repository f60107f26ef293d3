//! Who is calling: connections and their credentials, users and their sessions.

mod caller;
mod connection;
mod connection_list;
mod credential;
mod issuer;
pub mod jwt;
mod passkey;
mod session;
pub mod token_permissions;
mod user;

pub use self::{
    caller::*, connection::*, connection_list::*, credential::*, issuer::*, passkey::*, session::*,
    token_permissions::*, user::*,
};
