//! The first line of a file that does not begin with a ledger's first entry.

use serde::{Deserialize, Serialize};

use super::head::LedgerHead;
use super::key_rotation::KeyRotation;
use crate::domain::primitives::{Digest, TenantName};

/// Nobody signs it. A checkpoint binds its peaks, and the next entry its last hash.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event")]
pub enum StartLine {
    #[serde(rename = "start")]
    Start {
        tenant: TenantName,
        size: u64,
        last_hash: Digest,
        peaks: Vec<Digest>,
        /// All so far, so that the file verifies from the first key alone.
        rotations: Vec<KeyRotation>,
    },
}

impl StartLine {
    pub fn new(tenant: &TenantName, head: &LedgerHead, rotations: Vec<KeyRotation>) -> Self {
        let (size, last_hash, peaks) = (head.size(), head.last_hash(), head.peaks());
        Self::Start { tenant: tenant.clone(), size, last_hash, peaks, rotations }
    }

    pub fn read(line: &[u8]) -> Option<(LedgerHead, Vec<KeyRotation>)> {
        let Self::Start { size, last_hash, peaks, rotations, .. } =
            serde_json::from_slice(line).ok()?;
        Some((LedgerHead::from_peaks(size, last_hash, &peaks)?, rotations))
    }
}
