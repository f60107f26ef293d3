//! Deciding on, closing and expiring requests for approval.

pub mod close;
pub mod expiry;
mod review;

pub use self::{close::*, expiry::*, review::*};
