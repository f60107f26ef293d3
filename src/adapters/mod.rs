//! The ports, implemented over real things.

pub mod http;
pub mod notes;
pub mod sql;
pub mod upstream;
