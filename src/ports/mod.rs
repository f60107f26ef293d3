//! The traits between the use cases and the world. Each one's documentation is its contract.

pub mod activity;
pub mod agent_gate;
pub mod approvals;
pub mod authority;
pub mod authorization_gate;
pub mod authorizations;
pub mod checkpoints;
pub mod clock;
pub mod console;
pub mod cursors;
pub mod exchange;
pub mod human_gate;
pub mod journal;
pub mod lease;
pub mod ledger;
pub mod note_archive;
pub mod note_index;
pub mod note_store;
pub mod replicas;
pub mod restoration;
pub mod sessions;
pub mod sign_in_gate;
pub mod signer;
pub mod sink;
pub mod token_verifier;
pub mod tool_source;
pub mod upstream;

/// A backend could not answer. The text is for the operator, and holds no content or secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

impl Unavailable {
    pub fn new(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}
