//! The note index and the archive of revisions.

mod note_archive;
mod note_index;
mod vector_store;
