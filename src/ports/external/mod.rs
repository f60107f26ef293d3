//! Other services, the signing key and the clock.

mod clock;
mod document_fetcher;
mod signer;
mod sink;
mod token_verifier;

pub use self::{clock::*, document_fetcher::*, signer::*, sink::*, token_verifier::*};
