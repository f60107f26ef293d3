use std::{
    io::{self, BufWriter, Write},
    pin::pin,
};

use futures_util::TryStreamExt;

use super::{ledger_verify::VerifyCommand, options::GlobalOptions, output};
use crate::app::ledger::scan;
use crate::app::stores::Stores;
use crate::domain::access::Classification;
use crate::domain::ledger::{ExportFilter, NoteRef, TimeBound};
use crate::domain::primitives::Invalid;
use crate::domain::primitives::{NotePath, TenantName};

#[derive(clap::Subcommand)]
pub enum LedgerCommand {
    /// Print the entries as JSON Lines
    Export(ExportCommand),
    /// Check that no entry was edited, removed, reordered or cut off
    Verify(VerifyCommand),
    /// Print a signed checkpoint, to keep somewhere else
    Checkpoint,
    /// Print the key that verifies checkpoints and receipts
    Key,
}

#[derive(clap::Args)]
pub struct ExportCommand {
    /// From this time on: 2026-01-31T09:00:00Z, a date in UTC, or a span ago such as 24h
    #[arg(long, value_name = "T")]
    since: Option<TimeBound>,
    /// Up to and including this time or date
    #[arg(long, value_name = "T")]
    until: Option<TimeBound>,
    /// Only entries about this principal, such as key:laptop, or made by it
    #[arg(long, value_name = "P")]
    principal: Option<String>,
    /// Only calls that returned or changed a note with this classification
    #[arg(long, value_name = "C")]
    classification: Option<Classification>,
    /// Only calls that returned or changed this note or attachment
    #[arg(long, value_name = "PATH", value_parser = note_or_attachment)]
    note: Option<NotePath>,
}

impl LedgerCommand {
    pub(super) async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        match self {
            Self::Export(export) => {
                options.with_tenant(async |all, tenant| export.run(&all.stores, tenant).await).await
            }
            Self::Verify(verify) => verify.run(options).await,
            Self::Checkpoint => {
                options.with_tenant(async |all, tenant| checkpoint(&all.stores, tenant).await).await
            }
            Self::Key => options.with_backends(async |all| key(&all.stores).await).await,
        }
    }
}

async fn checkpoint(stores: &Stores, tenant: &TenantName) -> anyhow::Result<()> {
    output::line(stores.receipts.checkpoint(tenant).await?.trim_end())
}

async fn key(stores: &Stores) -> anyhow::Result<()> {
    output::line(stores.receipts.verifier_key().await?)
}

impl ExportCommand {
    async fn run(self, stores: &Stores, tenant: &TenantName) -> anyhow::Result<()> {
        let (ledger, now) = (&*stores.ledger, stores.clock.now());
        let filter = ExportFilter {
            since: self.since.map(|since| since.start(now)),
            until: self.until.map(|until| until.end(now)),
            principal: self.principal,
            classification: self.classification,
            path_hash: self.note.map(|path| NoteRef::path_hash(&stores.key, tenant, &path)),
        };
        let size = ledger.size(tenant).await?;
        let (mut rows, mut out) =
            (pin!(scan::rows(ledger, tenant, 0..size)), BufWriter::new(io::stdout()));
        // An intent stands for its notes only until its outcome names them.
        let unfinished = match filter.wants_a_note() {
            true => Some(scan::unfinished(ledger, tenant, size).await?),
            false => None,
        };
        while let Some(row) = rows.try_next().await? {
            let is_superseded = row.key.part == "call.allowed"
                && unfinished.as_ref().is_some_and(|open| !open.contains(&row.index));
            if !is_superseded && filter.passes(&row)? {
                out.write_all(&row.line)?;
                out.write_all(b"\n")?;
            }
        }
        Ok(out.flush()?)
    }
}

fn note_or_attachment(path: &str) -> Result<NotePath, Invalid> {
    NotePath::of_attachment(path).map_or_else(|| path.parse(), Ok)
}
