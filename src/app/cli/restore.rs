use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, bail, ensure};
use tempfile::TempDir;

use super::{options::GlobalOptions, output};
use crate::adapters::keys::KeySource;
use crate::adapters::sql::Database;
use crate::adapters::support::{
    copy_tree, create_private_folder, is_vacant, sync_tree, write_private,
};
use crate::adapters::{BackupFolder, BackupManifest};
use crate::app::compose::{Backends, key_source};
use crate::app::config::{Config, DatabaseLocation};
use crate::app::ledger::receipts;
use crate::app::operations::restore;

/// Lies among the notes while they are copied, so that half of them cannot pass for all.
const UNFINISHED: &str = ".doorward-restoring";

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct RestoreCommand {
    /// What `backup` wrote
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Copy nothing: the data was put back by other means, such as a disk snapshot
    #[arg(long)]
    in_place: bool,
}

impl RestoreCommand {
    pub(super) async fn run(self, context: &GlobalOptions) -> anyhow::Result<()> {
        let config = context.load_config()?;
        let (epoch, since) = match self.folder {
            Some(folder) => {
                let (folder, manifest) = BackupFolder::open(&folder)?;
                (from_backup(config, &folder, &manifest).await?, manifest.time.to_string())
            }
            None => {
                (open_and_finish(config, async |_| Ok(())).await?, "the data was saved".to_owned())
            }
        };
        eprintln!("Restored, under the new epoch {epoch}. Approvals and sign-ins are void.");
        output::warning(format!(
            "whatever was revoked, disabled or tightened since {since} is allowed again; \
             review `connection list`, `user list` and `client list` before you serve"
        ));
        Ok(())
    }
}

async fn from_backup(
    config: Config,
    folder: &BackupFolder,
    manifest: &BackupManifest,
) -> anyhow::Result<u64> {
    let put_back_files = async |backends: &Backends| {
        ensure!(
            backends.stores.checkpoints.identity().await?.install == manifest.install,
            "the database is not the one that this backup belongs to; create it anew, load its dump, then run this again"
        );
        put_back_key(&backends.config, folder)?;
        receipts::require_signer(&backends.stores).await.with_context(|| {
            format!(
                "cannot confirm the signing key, of which the backup has a copy in {}",
                folder.signing_key().display()
            )
        })?;
        put_back_notes(&backends.config, folder, manifest)
    };
    let file = match (&config.database, manifest.has_database) {
        (DatabaseLocation::Postgres(_), false) => {
            return open_and_finish(config, put_back_files).await;
        }
        (DatabaseLocation::Sqlite(file), true) => file.clone(),
        (DatabaseLocation::Postgres(_), true) => {
            bail!(
                "this is a backup of SQLite; restore it with no `database_url`, then run `db copy`"
            )
        }
        (DatabaseLocation::Sqlite(_), false) => {
            bail!(
                "this is a backup of an install on Postgres; restore its dump, and set `database_url`"
            )
        }
    };
    for taken in [file.clone(), log_of(&file)] {
        ensure!(
            !taken.try_exists()?,
            "{} exists, and a restore replaces nothing; stop the server and move its folder aside",
            taken.display()
        );
    }

    // The database takes its place only once its approvals are void.
    let home = file.parent().context("the database has no folder")?;
    create_private_folder(home)?;
    let stage = TempDir::with_prefix_in("restoring.", home)?;
    let staged = stage.path().join("doorward.db");
    fs::copy(folder.database(), &staged).context("cannot copy the backup's database")?;
    let staging = Config { database: DatabaseLocation::Sqlite(staged.clone()), ..config };
    let epoch = open_and_finish(staging, put_back_files).await?;
    ensure!(!log_of(&staged).try_exists()?, "the restored database did not close; try again");
    File::open(&staged)?.sync_all()?;
    fs::rename(&staged, &file)?;
    File::open(home)?.sync_all()?;
    Ok(epoch)
}

async fn open_and_finish(
    config: Config,
    first: impl AsyncFnOnce(&Backends) -> anyhow::Result<()>,
) -> anyhow::Result<u64> {
    // Opening would create one, in the way of the one that is to be put back.
    match &config.database {
        DatabaseLocation::Sqlite(file) => {
            ensure!(file.try_exists()?, "there is no database at {}", file.display());
        }
        DatabaseLocation::Postgres(url) => ensure!(
            Database::exists_on_postgres(url).await?,
            "the database is empty; load its dump with pg_restore, then run this again"
        ),
    }
    let backends = Backends::open(config).await?;
    let result = async {
        first(&backends).await?;
        ensure!(
            backends.install.is_rolled_back || !backends.stores.ledger.sizes().await?.is_empty(),
            "the ledger is empty, so nothing was put back"
        );
        receipts::require_signer(&backends.stores).await?;
        Ok(restore::finish_restore(&backends.stores, &backends.database).await?)
    };
    let result = result.await;
    backends.database.close().await;
    result
}

/// A key that is already there stays, and must then prove to be the database's.
fn put_back_key(config: &Config, folder: &BackupFolder) -> anyhow::Result<()> {
    if let KeySource::File(file) = key_source(config)
        && !file.try_exists()?
    {
        create_private_folder(&config.data_dir)?;
        let key =
            fs::read_to_string(folder.signing_key()).context("cannot read the backup's key")?;
        write_private(&file, &key)?;
    }
    Ok(())
}

fn put_back_notes(
    config: &Config,
    folder: &BackupFolder,
    manifest: &BackupManifest,
) -> anyhow::Result<()> {
    for tenant in &manifest.notes_of {
        let saved = folder.notes(tenant);
        match config.note_folders().find(|(owner, _)| *owner == tenant) {
            Some((_, notes)) if notes.join(UNFINISHED).try_exists()? => bail!(
                "an earlier restore stopped before it had filled {}; move that folder aside",
                notes.display()
            ),
            Some((_, notes)) if is_vacant(notes)? => {
                create_private_folder(notes)?;
                write_private(&notes.join(UNFINISHED), "")?;
                copy_tree(&saved, notes)?;
                sync_tree(notes)?;
                fs::remove_file(notes.join(UNFINISHED))?;
            }
            _ => output::warning(format!(
                "the tenant `{tenant}` has no empty brain folder, so its saved notes stay in {}",
                saved.display()
            )),
        }
    }
    Ok(())
}

fn log_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}
