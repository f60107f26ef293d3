//! `/admin/*`: what the console and the commands do, for an owner's token.

mod clients;
mod connection_bodies;
mod connections;
mod ledger;
mod notes;
mod paging;
mod people;
mod request;
mod routes;
mod tools;
mod users;

pub use self::{
    clients::ClientBody, connection_bodies::ConnectionBody, people::PersonBody,
    request::AdminRoutesState, routes::*, tools::ToolBody, users::UserBody,
};
