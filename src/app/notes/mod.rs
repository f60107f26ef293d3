//! The tools on the notes.

mod admin;
mod backends;
mod brain;
mod error;
#[cfg(test)]
mod fakes;
mod finder;
mod indexer;
mod mount_checked_store;
mod read;
mod request;
#[cfg(test)]
mod tests;
mod tool_source;
mod vanished_folders;
mod write;
mod write_note;

pub use self::{backends::*, brain::*, mount_checked_store::*, vanished_folders::*};
