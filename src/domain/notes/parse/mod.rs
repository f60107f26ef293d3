//! Reading the text of a note.

mod comments;
mod front_matter;
pub mod label;
mod lines;
mod markdown;
mod parsed_note;
mod section;
mod split_long_text;
mod tags;
mod tasks;

pub use self::{
    front_matter::*, label::*, lines::*, markdown::*, parsed_note::*, section::*,
    split_long_text::*, tags::*, tasks::*,
};
