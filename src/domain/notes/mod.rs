//! Markdown notes: their paths, front matter, classification, links, writes and search.

mod capture;
mod change_digest;
mod change_log;
mod classification_policy;
mod confidential_folders;
mod content;
mod history;
mod idempotency;
pub mod links;
mod move_trail;
pub mod parse;
pub mod search;
mod shown_note;
mod store_location;
mod undo;
pub mod vault;
pub mod write;

pub use self::{
    capture::*, change_digest::*, change_log::*, classification_policy::*, confidential_folders::*,
    content::*, history::*, idempotency::*, move_trail::*, shown_note::*, store_location::*,
    undo::*,
};
