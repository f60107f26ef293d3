//! Joins a client that speaks stdio to a Doorward that speaks HTTP. Messages pass through as they
//! are, each at most once: the bridge adds only the headers that HTTP needs.

mod headers;
mod message_parsing;
mod relay;
mod run;

pub use self::run::*;
