use serde::Deserialize;

use super::entry::FORMAT_VERSION;
use super::head::{LedgerHead, LedgerRow};
use super::lookup_key::LookupKey;
use crate::domain::primitives::{Digest, TenantName};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChainError {
    #[error("entry {0} is not a ledger entry")]
    Unreadable(u64),
    #[error("entry {0} has format version {1}; verify it with a newer Doorward")]
    NewerFormat(u64, u32),
    #[error("entry {expected} is missing or out of order: entry {found} stands in its place")]
    OutOfPlace { expected: u64, found: u64 },
    #[error("entry {0} belongs to another tenant")]
    ForeignTenant(u64),
    #[error("entry {0} was changed, or the hash of it in the next entry was")]
    Unchained(u64),
    #[error("entry {0} was changed, or the hashes stored with it were")]
    HashesDiffer(u64),
    #[error("the `call` or `event` column of entry {0} was changed, which hides it from receipts")]
    Misindexed(u64),
}

/// The fields that every format version starts with.
#[derive(Deserialize)]
struct Link {
    v: u32,
    index: u64,
    prev_hash: Digest,
    tenant: TenantName,
    /// Only `ledger.restored` has this one.
    epoch: Option<u64>,
    #[serde(default)]
    event: String,
    call: Option<String>,
    approval: Option<String>,
    decision: Option<String>,
}

/// Where a ledger says that it went on from a backup.
#[derive(Clone, Copy)]
pub struct RestorePoint {
    pub index: u64,
    pub epoch: u64,
}

/// Checks a ledger line by line, in memory that grows with the logarithm of its size.
#[derive(Default)]
pub struct ChainVerifier {
    head: LedgerHead,
    tenant: Option<TenantName>,
    last_restore: Option<RestorePoint>,
}

impl ChainVerifier {
    /// Goes on from `head`, and takes what came before it on trust.
    pub fn after(head: LedgerHead) -> Self {
        Self { head, ..Self::default() }
    }

    /// Checks the next line of an export, and returns what a database would store beside it.
    pub fn line(&mut self, line: &[u8]) -> Result<(Vec<u8>, LookupKey), ChainError> {
        let index = self.head.size();
        let link: Link = serde_json::from_slice(line).map_err(|_| ChainError::Unreadable(index))?;
        if link.v > FORMAT_VERSION {
            return Err(ChainError::NewerFormat(index, link.v));
        }
        if link.index != index {
            return Err(ChainError::OutOfPlace { expected: index, found: link.index });
        }
        if link.prev_hash != self.head.last_hash() {
            return Err(ChainError::Unchained(index.saturating_sub(1)));
        }
        if *self.tenant.get_or_insert_with(|| link.tenant.clone()) != link.tenant {
            return Err(ChainError::ForeignTenant(index));
        }
        self.last_restore =
            link.epoch.map(|epoch| RestorePoint { index, epoch }).or(self.last_restore);
        let denies = link.decision.as_deref() == Some("DENY");
        Ok((self.head.push(line), LookupKey::new(&link.event, link.call, link.approval, denies)))
    }

    /// Checks the next row of a database, with the hashes that proofs are built from.
    pub fn row(&mut self, row: &LedgerRow) -> Result<(), ChainError> {
        let index = self.head.size();
        if row.index != index {
            return Err(ChainError::OutOfPlace { expected: index, found: row.index });
        }
        if !row.hashes.starts_with(&tlog_tiles::record_hash(&row.line).0) {
            return Err(ChainError::HashesDiffer(index));
        }
        match self.line(&row.line)? {
            (hashes, _) if hashes != row.hashes => Err(ChainError::HashesDiffer(index)),
            (_, key) if key != row.key => Err(ChainError::Misindexed(index)),
            _ => Ok(()),
        }
    }

    pub fn tenant(&self) -> Option<&TenantName> {
        self.tenant.as_ref()
    }

    pub fn last_restore(&self) -> Option<RestorePoint> {
        self.last_restore
    }

    pub fn head(&self) -> &LedgerHead {
        &self.head
    }
}
