//! Notes as files on one branch of a Gitea repository, to which others may push at any time.
//! A note's etag is its blob id.

mod api;
mod cache;
mod commit;
mod read;
mod repository;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod write;

pub use self::{repository::*, store::*};
