//! Calls that wait for a human, and the workflows that propose them.

mod binding;
mod closing;
mod continuations;
mod crashes;
mod denials;
mod erasure;
pub mod fixture;
mod isolation;
mod lifecycle;
mod quorum;
mod restoring;
mod shown_changes;
mod single_use;
mod standing;
mod workflows;
mod working_day;
