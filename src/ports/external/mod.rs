//! Other services, the signing key and the clock.

mod backup;
mod clock;
mod document_fetcher;
mod signer;
mod sink;
mod token_verifier;

pub use self::{backup::*, clock::*, document_fetcher::*, signer::*, sink::*, token_verifier::*};
