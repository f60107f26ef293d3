//! Where notes, their index and their history are kept.

mod note_archive;
mod note_index;
mod note_store;
mod search_models;
mod vector_store;

pub use self::{note_archive::*, note_index::*, note_store::*, search_models::*, vector_store::*};
