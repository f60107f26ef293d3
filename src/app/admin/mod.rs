//! The use cases for humans, behind the console and `/human/*`.

mod approval_api;
mod approvals;
mod connections;
mod context;
mod ledger;
mod service;
mod sign_in;
mod tools;

pub use self::{approval_api::*, service::*, sign_in::*};
