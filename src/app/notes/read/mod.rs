//! The tools that read notes, one in each file.

mod attachment;
mod candidates;
mod history;
mod links;
mod list;
mod outline;
mod query;
mod query_by_meaning;
mod query_by_words;
mod read_many;
mod read_note;
mod reading;
mod tasks;

pub use self::{
    attachment::*, history::*, links::*, list::*, outline::*, query::*, read_many::*, read_note::*,
    reading::*, tasks::*,
};
