//! Saving an install while it runs.

use anyhow::{Context, ensure};

use crate::app::stores::Stores;
use crate::ports::external::{BACKUP_FORMAT, Backup, BackupManifest};

pub async fn back_up(stores: &Stores, backup: &dyn Backup, warn: fn(String)) -> anyhow::Result<()> {
    ensure!(
        !stores.ledger.sizes().await?.is_empty(),
        "this install's ledger is empty, so there is nothing to back up; is this the right config?"
    );
    stores.receipts.require_signer().await?;
    backup.create()?;
    let (install, time) = (stores.receipts.identity().await?.install, stores.clock.now());
    let has_database = backup.save_database().await?;
    if !has_database {
        warn("the database is on Postgres and not in this backup; save it with pg_dump".into());
    }
    // After the database, so that each note that its ledger has heard of is here.
    let notes_of = backup.save_notes(warn)?;
    backup.seal(&BackupManifest { format: BACKUP_FORMAT, install, time, has_database, notes_of })
}

/// Puts back what a backup holds beside the database, which must be in `stores` already.
pub async fn restore_files(
    stores: &Stores,
    backup: &dyn Backup,
    manifest: &BackupManifest,
    warn: fn(String),
) -> anyhow::Result<()> {
    ensure!(
        stores.receipts.identity().await?.install == manifest.install,
        "the database is not the one that this backup belongs to; create it anew, load its dump, then run this again"
    );
    let copy = backup.restore_key()?;
    stores.receipts.require_signer().await.with_context(|| {
        format!("cannot confirm the signing key, of which the backup has a copy in {copy}")
    })?;

    manifest.notes_of.iter().try_for_each(|tenant| backup.restore_notes(tenant, warn))
}
