//! `ledger prune`.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::output;
use crate::adapters::ArchiveFile;
use crate::app::compose::Backends;
use crate::app::ledger::{PruningReport, scan};
use crate::domain::ledger::TimeBound;
use crate::domain::primitives::{Principal, TenantName};
use crate::ports::external::LedgerArchive;

#[derive(clap::Args)]
pub struct PruneCommand {
    /// Prune what is older than this: 2026-01-31T09:00:00Z, a date in UTC, or a span ago such as 90d [default: `retention.ledger`]
    #[arg(long, value_name = "T")]
    before: Option<TimeBound>,
    /// First save the entries in this folder, as a file that verifies offline
    #[arg(long, value_name = "DIR")]
    archive: Option<PathBuf>,
}

impl PruneCommand {
    pub(super) async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        backends.install.require_usable()?;
        let (pruner, ledger) =
            (backends.pruner(tenant, Principal::command_line()), &*backends.stores.ledger);
        let now = backends.stores.clock.now();
        ensure!(
            self.before.is_some() || pruner.retention.period().is_some(),
            "say what to prune: give --before, or set `ledger` under [retention]"
        );
        let before =
            self.before.map(|it| it.start(now)).or(pruner.retention.ledger.map(|it| now.minus(it)));
        ensure!(
            before.is_none_or(|it| it <= now),
            "--before is in the future, so nothing was pruned; for all that there is, give 0s"
        );
        let archive =
            self.archive.as_deref().map(|folder| ArchiveFile::new(folder, tenant)).transpose()?;
        let old = scan::first_from(ledger, tenant, before.unwrap_or_default()).await?;
        // Each entry is read once to check it, and once to delete it.
        let bar = output::progress("Pruning", 2 * old.saturating_sub(ledger.start(tenant).await?));
        let archive = archive.map(|it| Box::new(it) as Box<dyn LedgerArchive>);
        let report = pruner.prune(before, archive, &|rows| bar.inc(rows)).await?;
        bar.finish_and_clear();
        let PruningReport { entries, archive, obstacle, approvals, workflows } = report
            .context("another process is pruning this tenant; try again when it has finished")?;
        eprintln!(
            "Pruned {} of the ledger's entries, {} and {}.",
            entries.end - entries.start,
            output::counted(approvals, "closed approval"),
            output::counted(workflows, "workflow")
        );
        obstacle.inspect(|why| output::warning(format!("some old entries stay, as {why}")));
        self.archive
            .zip(archive)
            .map_or(Ok(()), |(folder, name)| output::line(folder.join(name).display()))
    }
}
