//! Finding secrets by pattern, and redacting them.

mod detector;
mod json;
mod patterns;
#[cfg(test)]
mod tests;

pub use self::detector::*;
