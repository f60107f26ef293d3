//! Our own signing key, and the keys of JWT issuers.

pub mod jwks;
mod sealer;
mod signer;

pub use self::signer::*;
