//! Calls that wait for a human, and the workflows that propose them.

mod binding;
mod crashes;
pub mod desk;
mod erasure;
mod isolation;
mod lifecycle;
mod restoring;
mod rounds;
mod single_use;
mod workflows;
