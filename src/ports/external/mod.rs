//! Other services, the signing key and the clock.

mod authorization_client;
mod backup;
mod clock;
mod document_fetcher;
mod identity_provider;
mod ledger_archive;
mod sealer;
mod signer;
mod sink;
mod token_verifier;

pub use self::{
    authorization_client::*, backup::*, clock::*, document_fetcher::*, identity_provider::*,
    ledger_archive::*, sealer::*, signer::*, sink::*, token_verifier::*,
};
