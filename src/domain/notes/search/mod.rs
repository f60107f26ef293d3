//! Search by words and by meaning, and listing.
//!
//! The index suggests candidates (`candidates`, `vector_table`). Each is then read, and scored on its
//! text (`word_match`, `fusion`). Every count that bears on a score is taken among the notes that the
//! caller may see.

mod candidates;
mod embedder_clearance;
mod excerpt;
mod fusion;
mod index_filter;
mod index_token;
mod listing;
mod matched_passage;
mod overview;
mod passage;
mod property_filter;
mod property_value;
mod query;
mod spelling;
mod summary;
mod terms;
mod vector;
mod vector_table;
mod word_match;

pub use self::{
    candidates::*, embedder_clearance::*, fusion::*, index_filter::*, index_token::*, listing::*,
    overview::*, passage::*, property_filter::*, query::*, spelling::*, summary::*, vector::*,
    vector_table::*,
};
