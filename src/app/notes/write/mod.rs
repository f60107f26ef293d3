//! Planning writes to notes, and committing them in batches.

mod commit;
mod open_move;
mod plan_write;
mod transaction;
mod writer;

pub use self::{plan_write::*, transaction::*, writer::*};
