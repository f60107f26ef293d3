//! Tools, the policy on them, and calls of them.

mod action;
mod call_cost;
mod execution_result;
mod exposure;
mod input_kinds;
pub mod policy;
mod quota;
mod registry;
mod schema;
mod tool;
pub mod upstream;
mod verdict;

pub use self::{
    action::*, call_cost::*, execution_result::*, input_kinds::*, quota::*, registry::*, tool::*,
    verdict::*,
};
