//! A call's entries, each with the proof that a signed ledger holds it.

use serde::{Deserialize, Serialize};
use tlog_tiles::{Hash, RecordProof};

use super::checkpoint::{Checkpoint, VerifierKey, decimal};
use super::entry::FORMAT_VERSION;
use super::head::LedgerRow;
use super::merkle_tree::{MerkleTree, TreeHead};
use super::parsed_line::ParsedLedgerLine;
use super::receipt_error::{PROOF_FORMAT, ReceiptError};
use super::receipt_summary::ReceiptSummary;
use crate::domain::primitives::Digest;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    pub salt: Digest,
    /// Of the arguments that a passkey signed, where they are this call's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_salt: Option<Digest>,
    pub entries: Vec<ProvenEntry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProvenEntry {
    line: String,
    /// A C2SP `tlog-proof`, which ends in the signed checkpoint.
    proof: String,
}

impl ProvenEntry {
    /// `None` unless the proof holds, so that a damaged row is never handed out as evidence.
    pub fn new(row: &LedgerRow, tree: &MerkleTree, head: &TreeHead, note: &str) -> Option<Self> {
        let path = tree.prove(row.index).filter(|path| head.holds(row.index, &row.line, path))?;
        let path: String = path.iter().map(|hash| format!("{hash}\n")).collect();
        Some(Self {
            line: String::from_utf8(row.line.clone()).ok()?,
            proof: format!("{PROOF_FORMAT}\nindex {}\n{path}\n{note}", row.index),
        })
    }

    /// The proof's index, hashes and signed checkpoint.
    fn parts(&self) -> Option<(u64, RecordProof, &str)> {
        let (proof, note) = self.proof.split_once("\n\n")?;
        let mut lines = proof.split('\n').peekable();
        lines.next_if_eq(&PROOF_FORMAT)?;
        lines.next_if(|line| line.starts_with("extra "));
        let index = decimal(lines.next()?.strip_prefix("index ")?)?;
        Some((index, lines.map(Hash::parse_hash).collect::<Result<_, _>>().ok()?, note))
    }
}

impl Receipt {
    /// Checks every proof, and that the entries are those of one call.
    pub fn verify(&self, keys: &[VerifierKey]) -> Result<ReceiptSummary, ReceiptError> {
        let mut shared = None;
        let mut entries: Vec<ParsedLedgerLine> = Vec::new();
        for proven in &self.entries {
            let (index, path, note) = proven.parts().ok_or(ReceiptError::MalformedProof)?;
            let checkpoint = Checkpoint::open(note, keys)?;
            if !checkpoint.head.holds(index, proven.line.as_bytes(), &path) {
                return Err(ReceiptError::Unproven(index));
            }
            let entry = ParsedLedgerLine::read(proven.line.as_bytes())
                .filter(|entry| entry.v <= FORMAT_VERSION && entry.index == index)
                .ok_or(ReceiptError::Unreadable(index))?;
            if entry.tenant.as_ref() != Some(&checkpoint.origin.tenant)
                || *shared.get_or_insert_with(|| checkpoint.clone()) != checkpoint
            {
                return Err(ReceiptError::OtherLedger(index));
            }
            if entries.last().is_some_and(|last| last.index >= index) {
                return Err(ReceiptError::OutOfOrder(index));
            }
            entries.push(entry);
        }
        ReceiptSummary::new(
            shared.ok_or(ReceiptError::NoCall)?,
            (self.salt, self.request_salt),
            entries,
        )
    }
}

/// Why there is no receipt for an id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoReceipt {
    #[error("there is no such call")]
    Unknown,
    #[error(
        "the ledger's entries from that time were pruned; a receipt that was saved still \
         verifies, and an archive has the entries"
    )]
    Pruned,
}
