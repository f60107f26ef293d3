use std::{
    io::{self, BufWriter, Write},
    pin::pin,
};

use futures_util::TryStreamExt;

use super::{Context, output, verify::Verify};
use crate::{
    app::{audit, receipts, records::Records},
    domain::{
        classification::Classification,
        ledger::{
            entry::NoteMark,
            filter::{Filter, When},
        },
        name::TenantName,
        note::path::NotePath,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the entries as JSON Lines
    Export(Export),
    /// Check that no entry was edited, removed, reordered or cut off
    Verify(Verify),
    /// Print a signed checkpoint, to keep somewhere else
    Checkpoint,
    /// Print the key that verifies checkpoints and receipts
    Key,
}

#[derive(clap::Args)]
pub struct Export {
    /// From this time on: 2026-01-31T09:00:00Z, a date in UTC, or a span ago such as 24h
    #[arg(long, value_name = "T")]
    since: Option<When>,
    /// Up to and including this time or date
    #[arg(long, value_name = "T")]
    until: Option<When>,
    /// Only entries about this principal, such as key:laptop, or made by it
    #[arg(long, value_name = "P")]
    principal: Option<String>,
    /// Only calls that returned or changed a note with this classification
    #[arg(long, value_name = "C")]
    classification: Option<Classification>,
    /// Only calls that returned or changed this note
    #[arg(long, value_name = "PATH")]
    note: Option<NotePath>,
}

impl Command {
    pub(super) async fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Export(export) => {
                context
                    .with_tenant(async |all, tenant| export.run(&all.records, tenant).await)
                    .await
            }
            Self::Verify(verify) => verify.run(context).await,
            Self::Checkpoint => {
                context
                    .with_tenant(async |all, tenant| checkpoint(&all.records, tenant).await)
                    .await
            }
            Self::Key => context.with_backends(async |all| key(&all.records).await).await,
        }
    }
}

async fn checkpoint(records: &Records, tenant: &TenantName) -> anyhow::Result<()> {
    output::line(receipts::checkpoint(records, tenant).await?.trim_end())
}

async fn key(records: &Records) -> anyhow::Result<()> {
    output::line(receipts::verifier_key(records).await?)
}

impl Export {
    async fn run(self, records: &Records, tenant: &TenantName) -> anyhow::Result<()> {
        let (ledger, now) = (&*records.ledger, records.clock.now());
        let filter = Filter {
            since: self.since.map(|since| since.start(now)),
            until: self.until.map(|until| until.end(now)),
            principal: self.principal,
            classification: self.classification,
            path_hash: self.note.map(|path| NoteMark::path_hash(&records.key, tenant, &path)),
        };
        let size = ledger.size(tenant).await?;
        let (mut rows, mut out) =
            (pin!(audit::rows(ledger, tenant, 0..size)), BufWriter::new(io::stdout()));
        // An intent stands for its notes only until its outcome names them.
        let unfinished = match filter.wants_a_note() {
            true => Some(audit::unfinished(ledger, tenant, size).await?),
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
