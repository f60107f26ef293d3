//! The traits between the use cases and the world. Each one's documentation is its contract.

pub mod external;
pub mod inbound;
pub mod notes;
pub mod store;
pub mod tools;
mod unavailable;

pub use self::unavailable::*;
