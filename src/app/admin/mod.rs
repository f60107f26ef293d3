//! The use cases for humans, behind the console and `/human/*`.

mod approval_api;
mod approval_queue;
mod approvals;
mod authorized_admin;
mod connections;
mod directory;
mod feed;
mod ledger;
mod note_changes;
mod service;
mod sign_in;
mod sso_sign_in;
mod tools;

pub use self::{connections::summarize, directory::*, service::*, sign_in::*};
