use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Read, Write},
    path::{Path, PathBuf},
    pin::pin,
};

use anyhow::Context as _;
use futures_util::TryStreamExt;

use super::{Context, output};
use crate::{
    app::{audit, compose::Backends},
    domain::{ledger::verify::Verifier, name::TenantName},
};

/// Far above any entry. It keeps a file with no line ends from being read whole.
const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the entries as JSON Lines
    Export,
    /// Check that no entry was edited, removed or reordered
    Verify {
        /// A full export to check, which needs no config or database [default: the database]
        file: Option<PathBuf>,
    },
}

impl Command {
    pub(super) async fn run(self, context: &Context) -> anyhow::Result<()> {
        let tenant = &context.tenant;
        match self {
            Self::Export => context.with_backends(async |all| export(all, tenant).await).await,
            Self::Verify { file: Some(file) } => verify_export(&file),
            Self::Verify { file: None } => {
                context.with_backends(async |all| verify_database(all, tenant).await).await
            }
        }
    }
}

async fn export(backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
    let ledger = &*backends.records.ledger;
    let mut rows = pin!(audit::rows(ledger, tenant, ledger.size(tenant).await?));
    let mut out = BufWriter::new(io::stdout());
    while let Some(row) = rows.try_next().await? {
        out.write_all(&row.line)?;
        out.write_all(b"\n")?;
    }
    Ok(out.flush()?)
}

async fn verify_database(backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
    let ledger = &*backends.records.ledger;
    let size = ledger.size(tenant).await?;
    let (mut rows, mut verifier) = (pin!(audit::rows(ledger, tenant, size)), Verifier::default());
    let progress = output::progress("Verifying", size);
    while let Some(row) = rows.try_next().await? {
        verifier.row(&row)?;
        progress.inc(1);
    }
    drop(progress);
    conclude(&verifier)
}

fn verify_export(path: &Path) -> anyhow::Result<()> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let progress = output::progress("Verifying", file.metadata()?.len());
    let mut reader = BufReader::new(progress.wrap_read(file));
    let (mut line, mut verifier) = (Vec::new(), Verifier::default());
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        // An editor or a mail program may have added these; an entry never starts or ends with them.
        let entry = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !entry.is_empty() {
            verifier.line(entry)?;
        }
        line.clear();
    }
    progress.finish_and_clear();
    conclude(&verifier)
}

fn conclude(verifier: &Verifier) -> anyhow::Result<()> {
    let head = verifier.head();
    output::line(format!(
        "ok: {} entries; the last one's hash is {}",
        head.size(),
        head.last_hash()
    ))?;
    eprintln!(
        "Not checked: whether the newest entries were cut off or rewritten. Compare that hash with one kept elsewhere."
    );
    Ok(())
}
