//! Deciding on, closing and expiring requests for approval.

mod approval_review;
pub mod close_moot;
mod decide;
pub mod expiry;

pub use self::{approval_review::*, close_moot::*, expiry::*};
