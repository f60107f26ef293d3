//! Tools, the policy on them, and calls of them.

mod action;
mod cost;
mod execution;
pub mod policy;
mod quota;
mod registry;
mod schema;
mod tool;
pub mod upstream;
mod verdict;

pub use self::{action::*, cost::*, execution::*, quota::*, registry::*, tool::*, verdict::*};
