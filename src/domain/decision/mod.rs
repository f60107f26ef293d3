//! The one decision: may this action run? Start at `checks.rs`.

mod approval_match;
mod best_case_verdict;
mod checks;
mod flow_check;
mod permit;

pub use self::{approval_match::*, best_case_verdict::*, checks::*, flow_check::*, permit::*};
