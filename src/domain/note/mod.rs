//! Markdown notes: their paths, front matter, classification and search.

pub mod capture;
pub mod document;
pub mod excerpt;
pub mod front_matter;
pub mod label;
pub mod lines;
pub mod markdown;
pub mod path;
pub mod policy;
pub mod rank;
pub mod terms;
pub mod token;
