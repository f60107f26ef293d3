//! What leaves for a sink, and when.

mod filter;
mod health;
mod line;
mod outage;
mod push_message;
mod rate_limit;
#[cfg(test)]
mod tests;

pub use self::{filter::*, health::*, line::*, outage::*, push_message::*, rate_limit::*};
