//! Calls that wait for a human, and the workflows that propose them.

mod binding;
mod closing;
mod crashes;
pub mod desk;
mod erasure;
mod isolation;
mod lifecycle;
mod restoring;
mod rounds;
mod shown_changes;
mod single_use;
mod workflows;
