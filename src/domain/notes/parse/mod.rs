//! Reading the text of a note.

mod chunks;
mod front_matter;
pub mod label;
mod lines;
mod markdown;
mod parsed_note;

pub use self::{chunks::*, front_matter::*, label::*, lines::*, markdown::*, parsed_note::*};
