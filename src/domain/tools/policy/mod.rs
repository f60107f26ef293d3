//! What the config says about tools: overrides and rules.

mod budget;
mod layers;
pub mod perimeter;
mod risk;
mod rule;
#[cfg(test)]
mod tests;

pub use self::{layers::*, risk::*, rule::*};
