//! A write is a function from a caller, a request and the notes that it meets, to new notes or a
//! denial. A note that the caller may not see is met only as a path that is taken.

mod classify_draft;
mod denial;
mod edit_note;
mod edit_text;
mod loaded_notes;
mod move_note;
mod plan;
mod planner;
mod request;

pub use self::{denial::*, loaded_notes::*, plan::*, planner::*, request::*};
