use std::io::{self, BufWriter, Write};

use super::{ledger_prune::PruneCommand, ledger_rotate_key::RotateKeyCommand};
use super::{ledger_verify::VerifyCommand, options::GlobalOptions, output};
use crate::app::compose::Backends;
use crate::app::identity::{labels, principal_filter};
use crate::app::ledger::{export, scan};
use crate::app::stores::Stores;
use crate::domain::access::Classification;
use crate::domain::ledger::{ExportFilter, ExportQuery, PrincipalFilter, StartLine, TimeBound};
use crate::domain::primitives::{NotePath, TenantName, to_text};
use crate::domain::primitives::{Principal, escape_hidden};

const ROWS_PER_READ: u64 = 2000;

#[derive(clap::Subcommand)]
pub enum LedgerCommand {
    /// Print the entries as JSON Lines
    Export(ExportCommand),
    /// Check that no entry was edited, removed, reordered or cut off
    Verify(VerifyCommand),
    /// Print a signed checkpoint, to keep somewhere else
    Checkpoint,
    /// Print the key that verifies checkpoints and receipts
    Key {
        /// Print every key that the install has had, oldest first
        #[arg(long)]
        all: bool,
    },
    /// Drop old entries, closed approvals and old workflows, and keep the proofs
    Prune(PruneCommand),
    /// Change the signing key, and print the new verifier key
    RotateKey(RotateKeyCommand),
}

#[derive(clap::Args)]
pub struct ExportCommand {
    /// From this time on: 2026-01-31T09:00:00Z, a date in UTC, or a span ago such as 24h
    #[arg(long, value_name = "T")]
    since: Option<TimeBound>,
    /// Up to and including this time or date
    #[arg(long, value_name = "T")]
    until: Option<TimeBound>,
    /// Only entries about this person or principal, or made by them: a name, an e-mail address or key:laptop
    #[arg(long, value_name = "P")]
    principal: Option<String>,
    /// Only calls that returned or changed a note with this classification
    #[arg(long, value_name = "C")]
    classification: Option<Classification>,
    /// Only calls that returned or changed this note or attachment
    #[arg(long, value_name = "PATH", value_parser = NotePath::of_note_or_attachment)]
    note: Option<NotePath>,
}

impl LedgerCommand {
    pub(super) async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        match self {
            Self::Export(export) => {
                options.with_tenant(async |all, tenant| export.run(all, tenant).await).await
            }
            Self::Verify(verify) => verify.run(options).await,
            Self::Checkpoint => {
                options.with_tenant(async |all, tenant| checkpoint(&all.stores, tenant).await).await
            }
            Self::Key { all } => options.with_backends(async |it| key(&it.stores, all).await).await,
            Self::Prune(prune) => {
                options.with_tenant(async |all, tenant| prune.run(all, tenant).await).await
            }
            Self::RotateKey(rotate) => {
                options.with_backends(async |all| rotate.run(all).await).await
            }
        }
    }
}

async fn checkpoint(stores: &Stores, tenant: &TenantName) -> anyhow::Result<()> {
    output::line(stores.receipts.checkpoint(tenant).await?.trim_end())
}

async fn key(stores: &Stores, wants_all: bool) -> anyhow::Result<()> {
    let current = stores.receipts.verifier_key().await?;
    let keys = if wants_all { stores.receipts.identity().await?.keys() } else { vec![current] };
    keys.iter().try_for_each(output::line)
}

impl ExportCommand {
    async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let (Self { since, until, principal, classification, note }, stores) =
            (self, &backends.stores);
        let query = ExportQuery { since, until, principal, classification, note };
        let who = match &query.principal {
            Some(text) => Some(whom(backends, tenant, text).await?),
            None => None,
        };
        let filter = ExportFilter::new(&query, who, (&stores.key, tenant), stores.clock.now());
        if filter.has_reversed_times() {
            output::warning("--since is after --until, so no entry can match");
        }
        let (size, mut out) = (stores.ledger.size(tenant).await?, BufWriter::new(io::stdout()));
        let start = stores.ledger.start(tenant).await?;
        if start > 0 {
            eprintln!("The entries below {start} were pruned, and are not in this export.");
            if filter == ExportFilter::default() {
                let head = scan::head_at(&*stores.ledger, tenant, start).await??;
                let rotations = stores.receipts.identity().await?.rotations;
                writeln!(out, "{}", to_text(&StartLine::new(tenant, &head, rotations)))?;
            }
        }
        for from in (start..size).step_by(ROWS_PER_READ as usize) {
            for row in export::matching(
                &*stores.ledger,
                tenant,
                &filter,
                from..size.min(from + ROWS_PER_READ),
            )
            .await??
            {
                out.write_all(&row.line)?;
                out.write_all(b"\n")?;
            }
            anyhow::ensure!(
                stores.ledger.start(tenant).await? <= from,
                "the ledger was pruned meanwhile; run this again"
            );
        }
        Ok(out.flush()?)
    }
}

/// Says whom the name stands for, since the entries have only digests.
async fn whom(
    backends: &Backends,
    tenant: &TenantName,
    text: &str,
) -> anyhow::Result<PrincipalFilter> {
    let operator = Some(&backends.config.human_principal);
    let who = principal_filter(&backends.stores, tenant, text, false, operator).await?;
    if !who.names_somebody() {
        let why = format!(
            "`{}` matches no person, connection or principal of the tenant `{tenant}`; see `doorward user people` and `doorward connection list`",
            escape_hidden(text)
        );
        // A script that asks about a principal before it has any entry must go on working.
        anyhow::ensure!(text.contains(':') || text == Principal::of_static_token().as_str(), why);
        output::warning(why);
    }
    for (principal, label) in labels(&backends.stores, tenant, who.principals.clone()).await?.0 {
        eprintln!("{} is {principal} in the ledger.", escape_hidden(&label));
    }
    Ok(who)
}
