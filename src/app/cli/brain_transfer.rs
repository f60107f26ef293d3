//! `brain import` and `brain export`.

use std::{collections::HashSet, path::Path};

use anyhow::{Context, ensure};
use walkdir::WalkDir;

use super::output;
use crate::adapters::notes::folder::FolderStore;
use crate::adapters::support::create_private_folder;
use crate::app::compose::Backends;
use crate::app::notes::Brain;
use crate::app::notes::Transfer;
use crate::domain::identity::Human;
use crate::domain::ledger::Event;
use crate::domain::primitives::{NotePath, Principal, TenantName, escape_hidden};

const NAMES_SHOWN: usize = 10;

pub async fn import(
    backends: &Backends,
    tenant: &TenantName,
    brain: &Brain,
    folder: &Path,
    may_replace: bool,
) -> anyhow::Result<()> {
    let from = open(folder)?;
    let transfer = Transfer::plan(&from, brain.store()).await?;
    ensure!(!transfer.files.is_empty(), "{} holds no note and no attachment", folder.display());
    if !may_replace {
        refuse_replacing(
            &transfer,
            "--replace replaces them with their labels and keeps no copy, so run `brain export` first",
        )?;
    }
    run(backends, tenant, &transfer, |by, files| Event::NotesImported { by, files }).await?;
    let left = left_out(folder, &transfer.files);
    if !left.is_empty() {
        output::warning(format!(
            "{} not copied, as only notes and attachments with a plain path are: {}",
            output::counted(left.len(), "file"),
            some_of(&left)
        ));
    }
    Ok(())
}

pub async fn export(
    backends: &Backends,
    tenant: &TenantName,
    brain: &Brain,
    folder: &Path,
) -> anyhow::Result<()> {
    if !folder.is_dir() {
        create_private_folder(folder)?;
    }
    // Their labels would go with them, and their confidential folders would not.
    let real = folder.canonicalize()?;
    let mut served = backends.config.note_folders().flat_map(|(_, notes)| notes.canonicalize());
    ensure!(
        !served.any(|notes| real.starts_with(notes)),
        "an export cannot lie among any tenant's notes"
    );
    let to = open(folder)?;
    let transfer = Transfer::plan(brain.store(), &to).await?;
    refuse_replacing(&transfer, "name a new folder")?;
    run(backends, tenant, &transfer, |by, files| Event::NotesExported { by, files }).await
}

/// Only its files' bytes are wanted, so none is read as a note.
fn open(folder: &Path) -> anyhow::Result<FolderStore> {
    FolderStore::open(folder, 0).with_context(|| format!("cannot open {}", folder.display()))
}

fn refuse_replacing(transfer: &Transfer, advice: &str) -> anyhow::Result<()> {
    let replaced = Vec::from_iter(transfer.replaced().map(ToString::to_string));
    ensure!(
        replaced.is_empty(),
        "nothing was copied, as these are there with other content: {}; {advice}",
        some_of(&replaced)
    );
    Ok(())
}

async fn run(
    backends: &Backends,
    tenant: &TenantName,
    transfer: &Transfer<'_>,
    event: fn(Principal, usize) -> Event,
) -> anyhow::Result<()> {
    let (human, files) = (Human::at_command_line(tenant.clone()), transfer.writes.len());
    let bar = output::progress("Copying", files as u64);
    let copying = transfer.run(
        &human,
        &*backends.stores.journal,
        event(human.principal().clone(), files),
        |count| bar.inc(count as u64),
    );
    copying.await.context("the copy did not finish; run it again for the rest")?;
    bar.finish_and_clear();
    eprintln!(
        "Copied {}, and left {} unchanged.",
        output::counted(files, "file"),
        transfer.files.len() - files
    );
    Ok(())
}

/// Hidden folders, such as `.git`, are not worth a word.
fn left_out(folder: &Path, copied: &[NotePath]) -> Vec<String> {
    let copied = HashSet::<_>::from_iter(copied.iter().map(|path| folder.join(path.as_str())));
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let left = entries.filter_map(|entry| match entry {
        Ok(entry) => (!entry.file_type().is_dir()).then(|| entry.into_path()),
        Err(unreadable) => unreadable.path().map(Path::to_owned),
    });
    left.filter(|path| !copied.contains(path)).map(|path| path.display().to_string()).collect()
}

fn some_of(names: &[String]) -> String {
    let shown =
        Vec::from_iter(names.iter().take(NAMES_SHOWN).map(|name| escape_hidden(name))).join(", ");
    match names.len().saturating_sub(NAMES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
