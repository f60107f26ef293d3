//! The tools on the notes.

mod admin;
mod backends;
mod brain;
mod error;
#[cfg(test)]
mod fakes;
mod finder;
mod folder_guard;
mod indexer;
mod mount_guard;
mod read;
mod request;
#[cfg(test)]
mod tests;
mod tool_source;
mod write;
mod write_note;

pub use self::{backends::*, brain::*, folder_guard::*, mount_guard::*};
