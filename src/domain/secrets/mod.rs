//! Finding secrets by pattern, and redacting them.

mod detector;
mod json;
mod known_secrets;
mod patterns;
#[cfg(test)]
mod tests;

pub use self::{detector::*, known_secrets::*};
