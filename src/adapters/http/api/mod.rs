//! The REST routes.

mod approval_body;
pub mod approvals;
pub mod capture;
pub mod client_setup;
mod decision_body;
pub mod health;
mod openapi;
pub mod receipts;

pub use self::{approval_body::*, client_setup::*, openapi::*};
