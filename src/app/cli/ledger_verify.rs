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
    /// Any archives in order, and a full export or a sink's file. They need no config or database [default: the database]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A checkpoint kept elsewhere, which the ledger must extend
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The verifier key, as `doorward ledger key` prints it; it may repeat [default: the database's]
    #[arg(long = "key", value_name = "KEY", value_delimiter = '\n')]
    keys: Vec<VerifierKey>,
}

impl VerifyCommand {
    pub(super) async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        match self.files.is_empty() {
            false => self.of_files(),
            true => {
                options
                    .with_tenant(async |all, tenant| self.of_database(&all.stores, tenant).await)
                    .await
            }
        }
    }

    async fn of_database(&self, stores: &Stores, tenant: &TenantName) -> anyhow::Result<()> {
        let identity = stores.receipts.identity().await?;
        let origin = identity.origin(tenant);
        let keys = if self.keys.is_empty() { identity.keys() } else { self.keys.clone() };
        let mut verifier = LedgerVerifier::new(keys);
        let (ledger, start) = (&*stores.ledger, stores.ledger.start(tenant).await?);
        let first = scan::head_at(ledger, tenant, start).await??;
        verifier.start_at(first.clone())?;
        if start > 0 {
            identity.rotations.into_iter().try_for_each(|rotation| verifier.follow(rotation))?;
        }
        let given = self.given_checkpoint(&mut verifier)?;
        let covered = given.as_ref().map(|given| given.head.size);
        if let Some(given) = &given {
            let is_ours = given.origin.install == origin.install && given.origin.tenant == *tenant;
            ensure!(is_ours, VerifyError::OtherLedger(given.origin.clone()));
        }
        let head = stores.receipts.last_signed(&origin).await?;
        for checkpoint in given.into_iter().chain([Checkpoint { origin, head }]) {
            let Checkpoint { origin, head } = checkpoint.clone();
            if head.size >= start {
                verifier.hold_to(checkpoint)?;
            } else {
                // The hashes that were kept must show that it leads to the entries that were.
                let led_to =
                    stores.receipts.tree(tenant, start, head.size, &[]).await?.head_after(&head);
                let last = head.size.saturating_sub(1);
                ensure!(
                    led_to == Some(first.tree_head()),
                    VerifyError::Rewritten { first: 0, last, origin }
                );
            }
        }

        let size = ledger.size(tenant).await?;
        let mut rows = pin!(scan::rows(ledger, tenant, start..size));
        let progress = output::progress("Verifying", size.saturating_sub(start));
        while let Some(row) = rows.try_next().await? {
            if let Err(fault) = verifier.row(&row) {
                ensure!(
                    ledger.start(tenant).await? == start,
                    "the ledger was pruned meanwhile; run this again"
                );
                return Err(fault.into());
            }
            progress.inc(1);
        }
        drop(progress);
        verifier.require_announced_start()?;
        // Whoever can rewrite the ledger can rewrite the database's memory of what was signed.
        self.report(&VerifyReport { covered, ..verifier.conclude()? })
    }

    fn of_files(&self) -> anyhow::Result<()> {
        let mut verifier = LedgerVerifier::new(self.keys.clone());
        if let Some(given) = self.given_checkpoint(&mut verifier)? {
            verifier.hold_to(given)?;
        }
        for path in &self.files {
            match read_into(&mut verifier, path) {
                Err(fault) if self.files.len() > 1 => {
                    return Err(fault.context(path.display().to_string()));
                }
                read => read?,
            }
        }
        self.report(&verifier.conclude()?)
    }

    fn given_checkpoint(
        &self,
        verifier: &mut LedgerVerifier,
    ) -> anyhow::Result<Option<Checkpoint>> {
        let Some(path) = &self.checkpoint else { return Ok(None) };
        let opened = verifier.take_note(checkpoint::note_in_file(&read_file::text(path)?));
        Ok(Some(opened.with_context(|| path.display().to_string())?))
    }

    fn report(&self, conclusion: &VerifyReport) -> anyhow::Result<()> {
        let VerifyReport { head, start, covered, repeats, late_checkpoints } = conclusion;
        let (size, hash) = (head.size(), head.last_hash());
        let from = if *start > 0 { format!(", from entry {start} on") } else { String::new() };
        output::line(format!("ok: {} entries{from}; the last one's hash is {hash}", size - start))?;
        if *start > 0 {
            eprintln!(
                "Not checked: the {start} entries before those. To check them, give their archives first."
            );
        }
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
        let signer = match (self.keys.first(), self.files.first()) {
            (None, Some(_)) => Some("who signed the checkpoint. Give the --key"),
            (None, None) => Some("whether the database's key is the true one. Give the --key"),
            (Some(_), _) => None,
        };
        tail.into_iter().chain(covered.and(signer).map(str::to_owned))
    }
}

fn read_into(verifier: &mut LedgerVerifier, path: &Path) -> anyhow::Result<()> {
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
    Ok(())
}
