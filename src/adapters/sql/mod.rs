//! SQLite and Postgres behind the storage ports. A query is written once wherever the dialects
//! agree; `sqlite` and `postgres` hold only what differs in opening them.

mod admin;
mod clock;
#[cfg(test)]
mod contract;
mod database;
mod engine;
mod install_record;
pub mod journal;
mod notes;
mod postgres;
mod rollback_detection;
mod sqlite;
mod stores;

pub use self::{clock::*, database::*, install_record::*};
