//! `ledger verify`.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    pin::pin,
};

use anyhow::{Context as _, ensure};
use futures_util::TryStreamExt;

use super::{options::GlobalOptions, output, read_file};
use crate::app::ledger::scan;
use crate::app::stores::Stores;
use crate::domain::ledger::{
    Checkpoint, LedgerVerifier, VerifierKey, VerifyError, VerifyReport, checkpoint,
};
use crate::domain::primitives::TenantName;

/// Far above any entry. It keeps a file with no line ends from being read whole.
const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct VerifyCommand {
    /// A full export or a sink's file, which needs no config or database [default: the database]
    file: Option<PathBuf>,
    /// A checkpoint kept elsewhere, which the ledger must extend
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The verifier key, as `doorward ledger key` prints it [default: the database's]
    #[arg(long)]
    key: Option<VerifierKey>,
}

impl VerifyCommand {
    pub(super) async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        match &self.file {
            Some(file) => self.of_file(file),
            None => {
                options
                    .with_tenant(async |all, tenant| self.of_database(&all.stores, tenant).await)
                    .await
            }
        }
    }

    async fn of_database(&self, stores: &Stores, tenant: &TenantName) -> anyhow::Result<()> {
        let identity = stores.receipts.identity().await?;
        let origin = identity.origin(tenant);
        let mut verifier = LedgerVerifier::new(self.key.clone().or(identity.key));
        let given = self.given_checkpoint(&verifier)?;
        let covered = given.as_ref().map(|given| given.head.size);
        if let Some(given) = given {
            let is_ours = given.origin.install == origin.install && given.origin.tenant == *tenant;
            ensure!(is_ours, VerifyError::OtherLedger(given.origin));
            verifier.hold_to(given)?;
        }
        let head = stores.receipts.last_signed(&origin).await?;
        verifier.hold_to(Checkpoint { origin, head })?;

        let size = stores.ledger.size(tenant).await?;
        let mut rows = pin!(scan::rows(&*stores.ledger, tenant, 0..size));
        let progress = output::progress("Verifying", size);
        while let Some(row) = rows.try_next().await? {
            verifier.row(&row)?;
            progress.inc(1);
        }
        drop(progress);
        // Whoever can rewrite the ledger can rewrite the database's memory of what was signed.
        self.report(&VerifyReport { covered, ..verifier.conclude()? })
    }

    fn of_file(&self, path: &Path) -> anyhow::Result<()> {
        let mut verifier = LedgerVerifier::new(self.key.clone());
        if let Some(given) = self.given_checkpoint(&verifier)? {
            verifier.hold_to(given)?;
        }
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let progress = output::progress("Verifying", file.metadata()?.len());
        let (mut reader, mut line) = (BufReader::new(progress.wrap_read(file)), Vec::new());
        while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            // An editor or a mail program may have added these; no entry starts or ends with them.
            let entry = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if !entry.is_empty() {
                verifier.line(entry)?;
            }
            line.clear();
        }
        progress.finish_and_clear();
        self.report(&verifier.conclude()?)
    }

    fn given_checkpoint(&self, verifier: &LedgerVerifier) -> anyhow::Result<Option<Checkpoint>> {
        let Some(path) = &self.checkpoint else { return Ok(None) };
        let opened = verifier.open(&checkpoint::note_in_file(&read_file::text(path)?));
        Ok(Some(opened.with_context(|| path.display().to_string())?))
    }

    fn report(&self, conclusion: &VerifyReport) -> anyhow::Result<()> {
        let VerifyReport { head, covered, repeats, late_checkpoints } = conclusion;
        let (size, hash) = (head.size(), head.last_hash());
        output::line(format!("ok: {size} entries; the last one's hash is {hash}"))?;
        if let Some(covered) = covered {
            output::line(format!("ok: the first {covered} match a checkpoint"))?;
        }
        if *repeats > 0 {
            eprintln!("Skipped {repeats} lines that repeat an earlier entry exactly.");
        }
        self.gaps(size, *covered).for_each(|gap| eprintln!("Not checked: {gap}."));
        if *late_checkpoints > 0 {
            eprintln!("Not checked: {late_checkpoints} checkpoints far behind their entries.");
        }
        Ok(())
    }

    fn gaps(&self, size: u64, covered: Option<u64>) -> impl Iterator<Item = String> {
        let tail = match (covered, &self.checkpoint) {
            (None, _) => Some(
                "whether the ledger was cut off or rewritten. Give a --checkpoint kept elsewhere"
                    .to_owned(),
            ),
            (Some(covered), _) if covered < size => Some(format!(
                "whether entry {covered} and later ones were rewritten or cut off. That takes a newer --checkpoint"
            )),
            (Some(_), None) => Some(
                "whether the file was cut off after a checkpoint. Give a --checkpoint kept elsewhere"
                    .to_owned(),
            ),
            (Some(_), Some(_)) => None,
        };
        let signer = match (&self.key, &self.file) {
            (None, Some(_)) => Some("who signed the checkpoint. Give the --key"),
            (None, None) => Some("whether the database's key is the true one. Give the --key"),
            (Some(_), _) => None,
        };
        tail.into_iter().chain(covered.and(signer).map(str::to_owned))
    }
}
