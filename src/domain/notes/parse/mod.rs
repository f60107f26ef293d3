//! Reading the text of a note.

mod front_matter;
pub mod label;
mod lines;
mod markdown;
mod parsed_note;
mod split_long_text;

pub use self::{
    front_matter::*, label::*, lines::*, markdown::*, parsed_note::*, split_long_text::*,
};
