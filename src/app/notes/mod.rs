//! The tools on the notes.

mod admin;
mod attachment_floors;
mod backends;
mod brain;
mod change_review;
mod daily;
mod error;
#[cfg(test)]
mod fake_models;
#[cfg(test)]
mod fakes;
mod finder;
mod indexer;
mod known_paths;
mod mount_checked_store;
mod move_result;
mod purge;
mod read;
mod relabel;
mod request;
mod search_models;
mod summary_cache;
#[cfg(test)]
mod tests;
mod tool_source;
mod transfer;
mod vanished_folders;
mod vector_indexer;
mod write;
mod write_note;

pub use self::{backends::*, brain::*, mount_checked_store::*, transfer::*, vanished_folders::*};
