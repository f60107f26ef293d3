//! The one decision: may this action run? Start at `checks.rs`.

mod approval_match;
mod best_case;
mod checks;
mod permit;

pub use self::{approval_match::*, best_case::*, checks::*, permit::*};
