//! The note index and the archive of revisions.

mod change_log;
mod note_archive;
mod note_index;
mod note_store;
mod vector_store;
