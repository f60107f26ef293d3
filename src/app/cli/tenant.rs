use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::output;
use crate::app::compose::Backends;
use crate::domain::primitives::TenantName;

#[derive(clap::Subcommand)]
pub enum TenantCommand {
    /// Show all that is stored of a tenant that has left the config, and then erase it for good
    Erase {
        /// As it was in `[tenants.NAME]`
        name: TenantName,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

impl TenantCommand {
    pub async fn run(self, backends: &Backends) -> anyhow::Result<()> {
        let (Self::Erase { name, yes }, Backends { config, database, stores, .. }) =
            (self, backends);
        backends.install.require_usable()?;
        ensure!(
            name != TenantName::default(),
            "the tenant `default` is the install itself, and cannot be erased"
        );
        let tables = database.rows_of(&name).await?;
        let folders =
            Vec::from_iter(config.own_folders(&name).into_iter().filter(|it| it.is_dir()));
        ensure!(
            !tables.is_empty() || !folders.is_empty(),
            "nothing is stored of a tenant `{name}`"
        );

        let rows = tables
            .iter()
            .map(|(table, rows)| [table.replace('_', " "), output::counted(*rows as usize, "row")]);
        let files =
            folders.iter().map(|folder| [folder.display().to_string(), "every file".to_owned()]);
        output::table(["WHAT", "HOW MUCH"], rows.chain(files))?;
        eprintln!(
            "These stay: the tenant's name, notes in Gitea or in a folder that you chose, what sinks were sent, \
             backups, and other replicas' data_dir. To keep its record, run `ledger export` and `brain export` first."
        );
        ensure!(
            !config.tenants.contains_key(&name),
            "nothing was erased; first remove `[tenants.{name}]` from the config, and run `doorward reload`"
        );
        for (other, notes) in config.note_folders() {
            let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let overlaps = |own: &PathBuf| {
                real(notes).starts_with(real(own)) || real(own).starts_with(real(notes))
            };
            ensure!(
                !folders.iter().any(overlaps),
                "nothing was erased, as the notes of `{other}` are in one of those folders"
            );
        }
        output::confirm(yes, &format!("Erase the tenant `{name}` for good?"))?;

        let bar =
            output::progress("Erasing", tables.iter().map(|(_, rows)| u64::from(*rows)).sum());
        let erased = database.erase(&name, stores.clock.now(), |rows| bar.inc(rows)).await;
        erased.context("the erasure did not finish; run it again for the rest")?;
        for folder in folders {
            std::fs::remove_dir_all(&folder)
                .with_context(|| format!("cannot remove {}", folder.display()))?;
        }
        bar.finish_and_clear();
        ensure!(
            database.rows_of(&name).await?.is_empty(),
            "a server still writes for `{name}`; reload it, and run this again"
        );
        eprintln!("Erased the tenant `{name}`.");
        Ok(())
    }
}
