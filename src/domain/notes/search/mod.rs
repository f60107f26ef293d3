//! Search terms, ranking and listing.

mod excerpt;
mod index_token;
mod listing;
mod rank;
mod terms;

pub use self::{excerpt::*, index_token::*, listing::*, rank::*, terms::*};
