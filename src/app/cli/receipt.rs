use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use super::{options::GlobalOptions, output, read_file};
use crate::app::compose::Backends;
use crate::domain::ledger::{NoReceipt, Receipt, VerifierKey};
use crate::domain::primitives::{CallId, Json, JsonLimits, TenantName};

/// The server's own limits are in a config that a verifier does not have.
const ANY_ARGUMENTS: JsonLimits = JsonLimits { depth: 500, values: 10_000_000 };

#[derive(clap::Subcommand)]
pub enum ReceiptCommand {
    /// Print a call's entries with their proofs, as JSON
    Get {
        /// The call's id
        id: CallId,
    },
    /// Check a receipt and say what happened; needs no config, database or network
    Verify {
        /// A receipt, as `doorward receipt get` prints it
        file: PathBuf,
        /// The verifier key, as `doorward ledger key` prints it; it may repeat
        #[arg(long, required = true, value_delimiter = '\n')]
        key: Vec<VerifierKey>,
        /// Also check that the call had the arguments in this JSON file
        #[arg(long, value_name = "FILE")]
        arguments: Option<PathBuf>,
    },
}

impl ReceiptCommand {
    pub(super) async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        match self {
            Self::Get { id } => {
                options.with_tenant(async |all, tenant| get(all, tenant, id).await).await
            }
            Self::Verify { file, key, arguments } => verify(&file, &key, arguments.as_deref()),
        }
    }
}

async fn get(backends: &Backends, tenant: &TenantName, id: CallId) -> anyhow::Result<()> {
    let receipt = backends.stores.receipts.of_call(tenant, id, |_| true).await?;
    ensure!(!matches!(receipt, Err(NoReceipt::Unknown)), "the tenant `{tenant}` has no call {id}");
    output::json(&receipt?)
}

fn verify(file: &Path, keys: &[VerifierKey], arguments: Option<&Path>) -> anyhow::Result<()> {
    let receipt: Receipt = serde_json::from_str(&read_file::text(file)?)
        .with_context(|| format!("{} is not a receipt", file.display()))?;
    let summary = receipt.verify(keys).context("the receipt is not valid")?;
    let Some(file) = arguments else {
        output::line(format!("ok: {summary}"))?;
        eprintln!("Not checked: the call's arguments. Give them with --arguments.");
        return Ok(());
    };
    let arguments = Json::parse(read_file::text(file)?.as_bytes(), ANY_ARGUMENTS)
        .with_context(|| format!("cannot use {}", file.display()))?;
    let file = file.display();
    ensure!(summary.had_arguments(&arguments), "the call did not have the arguments in {file}");
    output::line(format!("ok: {summary}\nThe call had the arguments in {file}."))
}
