//! Calls that wait for a human, and the workflows that propose them.

mod binding;
mod closing;
mod continuations;
mod crashes;
mod erasure;
pub mod fixture;
mod isolation;
mod lifecycle;
mod restoring;
mod shown_changes;
mod single_use;
mod workflows;
