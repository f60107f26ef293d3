use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::{options::GlobalOptions, output};
use crate::adapters::sql::Database;
use crate::adapters::{read_manifest, restore_sqlite};
use crate::app::compose::Backends;
use crate::app::config::{Config, DatabaseLocation};
use crate::app::operations::{restore, restore_files};
use crate::ports::external::BackupManifest;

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
    pub(super) async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        let config = options.load_config()?;
        let (epoch, since) = match self.folder {
            Some(folder) => {
                let manifest = read_manifest(&folder)?;
                (from_backup(config, &folder, &manifest).await?, manifest.time.to_string())
            }
            None => (open_and_finish(config, None).await?, "the data was saved".to_owned()),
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
    folder: &Path,
    manifest: &BackupManifest,
) -> anyhow::Result<u64> {
    let backup = Some((folder, manifest));
    match (config.database.clone(), manifest.has_database) {
        (DatabaseLocation::Postgres(_), false) => open_and_finish(config, backup).await,
        (DatabaseLocation::Sqlite(file), true) => {
            let staged = |file| Config { database: DatabaseLocation::Sqlite(file), ..config };
            restore_sqlite(folder, &file, async |it| open_and_finish(staged(it), backup).await)
                .await
        }
        (DatabaseLocation::Postgres(_), true) => bail!(
            "this is a backup of SQLite; restore it with no `database_url`, then run `db copy`"
        ),
        (DatabaseLocation::Sqlite(_), false) => bail!(
            "this is a backup of an install on Postgres; restore its dump, and set `database_url`"
        ),
    }
}

async fn open_and_finish(
    config: Config,
    backup: Option<(&Path, &BackupManifest)>,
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
    let Backends { stores, database, install, .. } = &backends;
    let result = async {
        if let Some((folder, manifest)) = backup {
            restore_files(stores, &backends.backup(folder), manifest, output::warning).await?;
        }
        restore::finish_restore(stores, database, install.is_rolled_back).await
    };
    let result = result.await;
    backends.database.close().await;
    result
}
