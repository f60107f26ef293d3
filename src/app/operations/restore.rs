//! Making a database safe to use once it has been put back to an earlier state. It has forgotten
//! what was signed and what was spent since, so it signs under a new origin and spends nothing old.

use anyhow::ensure;

use crate::app::approvals::expiry;
use crate::app::stores::Stores;
use crate::domain::ledger::{Event, epoch_after};
use crate::ports::store::{Commit, RestoreEpochStore};

/// Returns the new epoch. If this is interrupted, it can be run again.
pub async fn finish_restore(
    stores: &Stores,
    restored: &dyn RestoreEpochStore,
    is_rolled_back: bool,
) -> anyhow::Result<u64> {
    ensure!(
        is_rolled_back || !stores.ledger.sizes().await?.is_empty(),
        "the ledger is empty, so nothing was put back"
    );
    stores.receipts.require_signer().await?;
    let now = stores.clock.now();
    let epoch = epoch_after(stores.receipts.identity().await?.epoch, now);
    restored.begin_epoch(epoch).await?;
    for (tenant, _) in stores.ledger.sizes().await? {
        stores.journal.commit(Commit::of(&tenant, Event::LedgerRestored { epoch })).await?;
    }

    expiry::expire_all(stores).await?;
    Ok(epoch)
}
