//! Connections, statements, locks and migrations, for either database.

mod advisory_lock;
mod connector;
mod error;
mod file_lock;
mod lease;
pub mod migrate;
mod pool;
mod query;
mod session;
mod sqlite_connection;
mod write_fence;

pub use self::{
    advisory_lock::*, connector::*, error::*, file_lock::*, lease::*, migrate::*, pool::*,
    query::*, session::*, sqlite_connection::*, write_fence::*,
};
