//! A call's entries, each with the proof that a signed ledger holds it.

use serde::{Deserialize, Serialize};
use tlog_tiles::{Hash, RecordProof};

use super::{
    checkpoint::{BadCheckpoint, Checkpoint, VerifierKey, decimal},
    entry::FORMAT_VERSION,
    head::Row,
    story::{Fact, Story},
    tree::{Tree, TreeHead},
};
use crate::domain::digest::Digest;

const PROOF_FORMAT: &str = "c2sp.org/tlog-proof@v1";

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Receipt {
    #[schema(value_type = String)]
    pub salt: Digest,
    pub entries: Vec<ProvenEntry>,
}

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ProvenEntry {
    line: String,
    /// A C2SP `tlog-proof`, which ends in the signed checkpoint.
    proof: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadReceipt {
    #[error("a proof is not in the {PROOF_FORMAT} format")]
    MalformedProof,
    #[error(transparent)]
    Checkpoint(#[from] BadCheckpoint),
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
}

impl ProvenEntry {
    /// `None` unless the proof holds, so that a damaged row is never handed out as evidence.
    pub fn new(row: &Row, tree: &Tree, head: &TreeHead, note: &str) -> Option<Self> {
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
    pub fn verify(&self, key: &VerifierKey) -> Result<Story, BadReceipt> {
        let mut shared = None;
        let mut facts: Vec<Fact> = Vec::new();
        for entry in &self.entries {
            let (index, path, note) = entry.parts().ok_or(BadReceipt::MalformedProof)?;
            let checkpoint = Checkpoint::open(note, key)?;
            if !checkpoint.head.holds(index, entry.line.as_bytes(), &path) {
                return Err(BadReceipt::Unproven(index));
            }
            let fact = Fact::read(entry.line.as_bytes())
                .filter(|fact| fact.v <= FORMAT_VERSION && fact.index == index)
                .ok_or(BadReceipt::Unreadable(index))?;
            if fact.tenant != checkpoint.origin.tenant
                || *shared.get_or_insert_with(|| checkpoint.clone()) != checkpoint
            {
                return Err(BadReceipt::OtherLedger(index));
            }
            if facts.last().is_some_and(|last| last.index >= index) {
                return Err(BadReceipt::OutOfOrder(index));
            }
            facts.push(fact);
        }
        Story::new(shared.ok_or(BadReceipt::NoCall)?, self.salt, facts)
    }
}
