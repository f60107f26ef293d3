//! Making a database safe to use once it has been put back to an earlier state. It has forgotten
//! what was signed and what was spent since, so it signs under a new origin and spends nothing old.

use super::{
    expiry,
    records::{ChangeError, Records},
};
use crate::{
    domain::ledger::{checkpoint::epoch_after, entry::Event},
    ports::{journal::Commit, restoration::Restoration},
};

/// Returns the new epoch. If this is interrupted, it can be run again.
pub async fn go_on(records: &Records, restored: &dyn Restoration) -> Result<u64, ChangeError> {
    let now = records.clock.now();
    let epoch = epoch_after(records.checkpoints.identity().await?.epoch, now);
    restored.begin_epoch(epoch).await?;
    for (tenant, _) in records.ledger.sizes().await? {
        records.journal.commit(Commit::of(&tenant, Event::LedgerRestored { epoch })).await?;
    }

    expiry::expire_all(records).await?;
    Ok(epoch)
}
