//! What the config says about tools: overrides and rules.

mod cel_cost_limit;
mod effective_policy;
pub mod perimeter;
mod risk;
mod rule;
#[cfg(test)]
mod tests;

pub use self::{effective_policy::*, risk::*, rule::*};
