//! The tools on the notes.
