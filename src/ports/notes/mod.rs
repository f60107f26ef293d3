//! Where notes, their index and their history are kept.

mod change_review;
mod note_archive;
mod note_index;
mod note_store;
mod pdf_reader;
mod search_models;
mod vector_store;

pub use self::{
    change_review::*, note_archive::*, note_index::*, note_store::*, pdf_reader::*,
    search_models::*, vector_store::*,
};
