//! Markdown notes: their paths, front matter, classification, links, writes and search.

pub mod capture;
pub mod change;
pub mod confidential_folders;
pub mod document;
pub mod excerpt;
pub mod folders;
pub mod front_matter;
pub mod history;
pub mod label;
pub mod lines;
pub mod link;
pub mod listing;
pub mod location;
pub mod markdown;
pub mod path;
mod pieces;
pub mod policy;
pub mod rank;
pub mod repeat;
pub mod terms;
pub mod token;
pub mod write;
