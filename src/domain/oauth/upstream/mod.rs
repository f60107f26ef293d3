//! Doorward as the OAuth client of an upstream.

mod discovery;
mod login;

pub use self::{discovery::*, login::*};
