use super::checkpoint::CheckpointError;
use crate::domain::identity::PasskeyError;

pub const PROOF_FORMAT: &str = "c2sp.org/tlog-proof@v1";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReceiptError {
    #[error("a proof is not in the {PROOF_FORMAT} format")]
    MalformedProof,
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
    #[error("entry {0} is not in the signed ledger: its line or its proof was changed")]
    Unproven(u64),
    #[error("entry {0} cannot be read; verify it with a newer Doorward")]
    Unreadable(u64),
    #[error("entry {0} comes from another ledger or checkpoint than the rest")]
    OtherLedger(u64),
    #[error("entry {0} is repeated or out of order")]
    OutOfOrder(u64),
    #[error("entry {0} belongs to another call or approval")]
    Unrelated(u64),
    #[error("the entry that starts the call is missing")]
    NoCall,
    #[error("the call ran on an approval, and the human's decision is missing")]
    NoDecision,
    #[error("the call needed the approval of {0} humans, and fewer are shown")]
    NoQuorum(u32),
    #[error("the passkey's signature in entry {0} does not hold: {1}")]
    BadSignature(u64, PasskeyError),
}
