//! Connections, statements, locks and migrations, for either database.

mod advisory_lock;
mod fence;
mod file_lock;
mod lease;
pub mod migrate;
mod query;
mod session;

pub use self::{
    advisory_lock::*, fence::*, file_lock::*, lease::*, migrate::*, query::*, session::*,
};
