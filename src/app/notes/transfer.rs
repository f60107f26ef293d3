//! Copying every note and attachment from one store to another, byte for byte.

use std::slice;

use anyhow::{Context, bail};

use super::brain::Brain;
use crate::domain::identity::Human;
use crate::domain::ledger::Event;
use crate::domain::primitives::NotePath;
use crate::ports::notes::{Etag, FileContent, NoteChange, NoteStore};
use crate::ports::store::{Commit, Journal};

/// Each file is held in memory whole.
const MAX_FILE_BYTES: usize = 64 << 20;
const FILES_PER_WRITE: usize = 100;
const BYTES_PER_WRITE: usize = 4 << 20;

/// What a copy would do. Making it changes nothing.
pub struct Transfer<'a> {
    from: &'a dyn NoteStore,
    to: &'a dyn NoteStore,
    /// All that the source has.
    pub files: Vec<NotePath>,
    /// The files to write, each with the etag of the other file that it would replace.
    pub writes: Vec<(NotePath, Option<Etag>)>,
}

impl<'a> Transfer<'a> {
    pub async fn plan(from: &'a dyn NoteStore, to: &'a dyn NoteStore) -> anyhow::Result<Self> {
        let notes = from.list().await?.into_iter().map(|(path, _)| path);
        let mut listed = Vec::from_iter(
            notes.chain(from.list_attachments().await?).chain(NotePath::of_settings()),
        );
        listed.sort_unstable();
        let mut transfer = Self { from, to, files: Vec::new(), writes: Vec::new() };
        for path in listed {
            let Some(bytes) = transfer.source(&path).await? else { continue };
            let there = to.read(slice::from_ref(&path)).await?.pop().flatten().map(|it| it.etag);
            if there.is_none()
                || to.read_attachment(&path, bytes.len()).await? != Some(FileContent::Bytes(bytes))
            {
                transfer.writes.push((path.clone(), there));
            }
            transfer.files.push(path);
        }
        Ok(transfer)
    }

    pub fn replaced(&self) -> impl Iterator<Item = &NotePath> {
        self.writes.iter().filter(|(_, there)| there.is_some()).map(|(path, _)| path)
    }

    /// The ledger has the `event` before the first file is written. After a failure, a repeat does the rest.
    pub async fn run(
        &self,
        by: &Human,
        journal: &dyn Journal,
        event: Event,
        mut progress: impl FnMut(usize),
    ) -> anyhow::Result<()> {
        if !self.writes.is_empty() {
            journal.commit(Commit::of(by.tenant(), event)).await?;
        }
        let mut writes = self.writes.iter().cloned().peekable();
        while writes.peek().is_some() {
            let (mut changes, mut size) = (Vec::new(), 0);
            while let Some((path, expected)) =
                writes.next_if(|_| changes.len() < FILES_PER_WRITE && size < BYTES_PER_WRITE)
            {
                let bytes = self
                    .source(&path)
                    .await?
                    .with_context(|| format!("`{path}` was removed meanwhile"))?;
                let modified = self
                    .from
                    .read(slice::from_ref(&path))
                    .await?
                    .pop()
                    .flatten()
                    .map(|it| it.modified);
                size += bytes.len();
                changes.push(NoteChange { path, expected, bytes: Some(bytes), modified });
            }
            self.to.write(&changes, slice::from_ref(by.principal())).await?;
            progress(changes.len());
        }
        Ok(())
    }

    async fn source(&self, path: &NotePath) -> anyhow::Result<Option<Vec<u8>>> {
        match self.from.read_attachment(path, MAX_FILE_BYTES).await? {
            Some(FileContent::Bytes(bytes)) => Ok(Some(bytes)),
            Some(FileContent::TooLarge) => bail!(
                "`{path}` is too large: a file may have {} MiB, or 10 MiB in Gitea",
                MAX_FILE_BYTES >> 20
            ),
            None => Ok(None),
        }
    }
}

impl Brain {
    /// For an import or an export, which is to the brain what an editor is.
    pub fn store(&self) -> &dyn NoteStore {
        &self.backends.store
    }
}
