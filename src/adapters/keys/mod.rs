//! Our own keys, and the keys of JWT issuers.

mod cipher;
pub mod jwks;
mod key_source;
mod sealer;
mod signer;

pub use self::{key_source::*, sealer::*, signer::*};
