//! The use cases for humans, behind the console and `/human/*`.

mod approval_api;
mod approvals;
mod authorized;
mod connections;
mod ledger;
mod queue;
mod service;
mod sign_in;
mod tools;

pub use self::{service::*, sign_in::*};
