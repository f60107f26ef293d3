//! Checks a JWT's signature against the keys that its issuer publishes.

mod cache;
mod key_set;
mod source;
mod verifier;

pub use self::{cache::*, source::*, verifier::*};
