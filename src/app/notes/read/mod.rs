//! The tools that read notes, one in each file.

mod history;
mod links;
mod list;
mod query;
mod query_by_meaning;
mod query_by_words;
mod read_note;
mod reading;

pub use self::{history::*, links::*, list::*, query::*, read_note::*, reading::*};
