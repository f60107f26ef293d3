//! Deciding on, closing and expiring requests for approval.

pub mod close;
mod decide;
pub mod expiry;
mod review;

pub use self::{close::*, expiry::*, review::*};
