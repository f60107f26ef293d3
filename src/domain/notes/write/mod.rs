//! A write is a function from a caller, a request and the notes that it meets, to new notes or a
//! denial. A note that the caller may not see is met only as a path that is taken.

mod denial;
mod edit_note;
mod edit_text;
mod labelling;
mod move_note;
mod plan;
mod planner;
mod request;
mod working_set;

pub use self::{denial::*, plan::*, planner::*, request::*, working_set::*};
