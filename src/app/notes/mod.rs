//! The tools on the notes.

mod admin;
mod backends;
mod brain;
mod error;
#[cfg(test)]
mod fake_models;
#[cfg(test)]
mod fakes;
mod finder;
mod indexer;
mod mount_checked_store;
mod read;
mod request;
mod search_models;
#[cfg(test)]
mod tests;
mod tool_source;
mod vanished_folders;
mod vector_indexer;
mod write;
mod write_note;

pub use self::{backends::*, brain::*, mount_checked_store::*, vanished_folders::*};
