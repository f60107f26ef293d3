//! The REST routes.

pub mod approvals;
pub mod capture;
pub mod client_setup;
pub mod health;
mod openapi;
pub mod receipts;

pub use self::{client_setup::*, openapi::*};
