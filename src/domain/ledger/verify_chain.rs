use serde_json::Value;

use super::entry::FORMAT_VERSION;
use super::head::{LedgerHead, LedgerRow};
use super::key_rotation::KeyRotation;
use super::lookup_key::LedgerLookupKey;
use super::parsed_line::ParsedLedgerLine;
use crate::domain::primitives::TenantName;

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
    /// The last that was read, until it is taken.
    pub(super) rotation: Option<Box<KeyRotation>>,
    /// As the entries announce it.
    pub(super) pruned_below: u64,
}

impl ChainVerifier {
    /// Goes on from `head`, and takes what came before it on trust.
    pub fn after(head: LedgerHead) -> Self {
        Self { head, ..Self::default() }
    }

    /// Checks the next line of an export, and returns what a database would store beside it.
    pub fn line(&mut self, line: &[u8]) -> Result<(Vec<u8>, LedgerLookupKey), ChainError> {
        let index = self.head.size();
        let entry = ParsedLedgerLine::read(line);
        // A newer format may give any other field another type.
        let version =
            || serde_json::from_slice::<Value>(line).ok()?.get("v")?.as_u64()?.try_into().ok();
        if let Some(newer) =
            entry.as_ref().map(|it| it.v).or_else(version).filter(|v| *v > FORMAT_VERSION)
        {
            return Err(ChainError::NewerFormat(index, newer));
        }
        let entry = entry.ok_or(ChainError::Unreadable(index))?;
        if entry.index != index {
            return Err(ChainError::OutOfPlace { expected: index, found: entry.index });
        }
        if entry.prev_hash != Some(self.head.last_hash()) {
            return Err(ChainError::Unchained(index.saturating_sub(1)));
        }
        self.tenant = self.tenant.take().or_else(|| entry.tenant.clone());
        if self.tenant != entry.tenant {
            return Err(ChainError::ForeignTenant(index));
        }
        self.last_restore =
            entry.epoch.map(|epoch| RestorePoint { index, epoch }).or(self.last_restore);
        self.rotation = entry.rotation;
        self.pruned_below = entry.below.unwrap_or(self.pruned_below);
        let about = entry.call.map(|id| id.to_string()).or(entry.approval.map(|id| id.to_string()));
        let about = about.or(entry.passkey.map(|id| id.to_string()));
        Ok((
            self.head.push(line),
            LedgerLookupKey::new(&entry.event, about, entry.decision, entry.ordinal),
        ))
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
