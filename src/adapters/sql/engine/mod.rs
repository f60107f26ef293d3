//! Connections, statements, locks and migrations, for either database.

mod advisory_lock;
mod file_lock;
mod lease;
pub mod migrate;
mod query;
mod session;
mod write_fence;

pub use self::{
    advisory_lock::*, file_lock::*, lease::*, migrate::*, query::*, session::*, write_fence::*,
};
