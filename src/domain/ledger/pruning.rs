//! What may go when it is old, and what must stay.

use std::{ops::Range, time::Duration};

use serde::Serialize;
use tlog_tiles::HASH_SIZE;

use super::head::LedgerRow;
use crate::domain::approvals::{Approval, ProposalStage};
use crate::domain::primitives::{ApprovalId, ProposalId, Time};

/// A call may come this long after its standing approval's last second.
const STANDING_SLACK: Duration = Duration::from_secs(60);

/// `None` is for ever.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Retention {
    pub ledger: Option<Duration>,
    /// By default, as long as the ledger.
    pub workflows: Option<Duration>,
}

/// Why a pruned entry's row may still be needed, for the receipts of later calls.
pub enum LaterUse {
    Passkey,
    /// For as long as this request is stored.
    Approval(ApprovalId),
}

impl Retention {
    /// How often to prune, if ever.
    pub fn period(&self) -> Option<Duration> {
        let shortest = self.ledger.into_iter().chain(self.workflows).min()?;
        Some((shortest / 24).clamp(Duration::from_secs(1), Duration::from_secs(3600)))
    }
}

impl LedgerRow {
    pub fn later_use(&self) -> Option<LaterUse> {
        match self.key.part.as_str() {
            "passkey.enrolled" => Some(LaterUse::Passkey),
            part if part.starts_with("approval.") => {
                self.key.about.as_ref()?.parse().ok().map(LaterUse::Approval)
            }
            _ => None,
        }
    }

    /// Where a row's hashes lie, if all rows' are put end to end.
    pub fn place_of_hashes(index: u64) -> Range<u64> {
        let before = |rows: u64| (2 * rows - u64::from(rows.count_ones())) * HASH_SIZE as u64;
        before(index)..before(index + 1)
    }
}

impl Approval {
    /// Whether it is over, and no call from `time` on can have run on it.
    pub fn ended_before(&self, time: Time) -> bool {
        let standing_ends = self.decisions.iter().filter_map(|decided| {
            let life = Duration::from_secs(decided.extent.standing?.seconds);
            Some(decided.at.plus(life + STANDING_SLACK))
        });
        self.expiry_due().is_none() && standing_ends.chain([self.expires_at]).all(|end| end < time)
    }
}

/// Whether a proposal keeps its workflow from being pruned: it was made after `since`, or it can still
/// run. `requests` are the one that held it, and each that took its place.
pub fn keeps_its_workflow(
    id: ProposalId,
    stage: Option<&ProposalStage>,
    requests: &[Approval],
    since: Time,
) -> bool {
    id.time() >= since
        || matches!(stage, Some(ProposalStage::Ready(_)))
        || requests.iter().any(|request| request.expiry_due().is_some())
}
