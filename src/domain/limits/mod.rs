//! Keeping one caller from using up what all of them share.

mod fair_limiter;
mod rate_window;

pub use self::{fair_limiter::*, rate_window::*};
