//! Markdown notes: their paths, front matter, classification, links, writes and search.

mod capture;
mod change_digest;
mod confidential_folders;
mod content;
mod history;
mod idempotency;
pub mod links;
pub mod parse;
mod policy;
pub mod search;
mod store_location;
pub mod write;

pub use self::{
    capture::*, change_digest::*, confidential_folders::*, content::*, history::*, idempotency::*,
    policy::*, store_location::*,
};
