//! Access tokens from another authorization server: what one says, and what that is worth here.

mod algorithm;
mod claims;
mod identity;
mod rejection;

pub use self::{algorithm::*, claims::*, identity::*, rejection::*};
