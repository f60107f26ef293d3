//! What leaves for a sink, and when.

pub mod health;
pub mod line;
pub mod message;
pub mod pace;
pub mod selection;
#[cfg(test)]
mod tests;

/// Who reads a sink.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Gets entries byte for byte, and checkpoints.
    Machine,
    /// Hears of each request once, and of other sinks that fail.
    Human,
}

/// Where a sink begins, the first time that its name is seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub enum Start {
    Beginning,
    Now,
}
