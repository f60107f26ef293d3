use std::path::PathBuf;

use anyhow::ensure;
use secrecy::ExposeSecret;

use super::output;
use crate::adapters::support::{copy_tree, write_private};
use crate::adapters::{BackupFolder, BackupManifest};
use crate::app::compose::{Backends, key_source};
use crate::app::config::DatabaseLocation;
use crate::app::ledger::receipts;

#[derive(clap::Args)]
pub struct BackupCommand {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl BackupCommand {
    pub(super) async fn run(self, backends: &Backends) -> anyhow::Result<()> {
        let Backends { config, stores, database, .. } = backends;
        ensure!(
            !stores.ledger.sizes().await?.is_empty(),
            "this install's ledger is empty, so there is nothing to back up; is this the right config?"
        );
        receipts::require_signer(stores).await?;
        let folder = BackupFolder::create(&self.folder)?;
        ensure!(
            !config.note_folders().any(|(_, notes)| folder.is_inside(notes)),
            "a backup holds secrets, and cannot lie among the notes"
        );
        let install = stores.checkpoints.identity().await?.install;
        let mut manifest = BackupManifest::new(install, stores.clock.now());

        if let Some(key) = key_source(config).export()? {
            write_private(&folder.signing_key(), key.expose_secret())?;
        }
        if let DatabaseLocation::Sqlite(_) = config.database {
            write_private(&folder.database(), "")?;
            database.snapshot(&folder.database()).await?;
            manifest.has_database = true;
        } else {
            output::warning(
                "the database is on Postgres and not in this backup; save it with pg_dump",
            );
        }
        // After the database, so that each note that its ledger has heard of is here.
        for (tenant, notes) in config.note_folders() {
            if notes.starts_with(&config.data_dir) {
                copy_tree(notes, &folder.notes(tenant))?;
                manifest.notes_of.push(tenant.clone());
            } else {
                output::warning(format!(
                    "the notes in {} are outside data_dir and not in this backup",
                    notes.display()
                ));
            }
        }
        folder.seal(&manifest)?;
        eprintln!(
            "Backed up to {}. It holds the signing key: keep it private.",
            self.folder.display()
        );
        Ok(())
    }
}
