//! Where notes are kept.
