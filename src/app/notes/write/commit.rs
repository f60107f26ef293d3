//! Makes a transaction's writes durable. The archive goes first, so that a crash at any point loses no
//! revision and leaves each idempotency key a way to tell what happened.

use std::{collections::HashSet, mem};

use super::transaction::NoteWriteTransaction;
use crate::app::notes::error::BrainError;
use crate::domain::notes::{NoteHistory, UnconfirmedNoteWrite};
use crate::domain::primitives::{Digest, NotePath, Principal};
use crate::ports::Unavailable;
use crate::ports::notes::{ArchiveUpdate, NoteChange, NoteStore, NoteWriteError};
use crate::ports::store::Lease;

impl NoteWriteTransaction {
    pub async fn commit(
        mut self,
        authors: &[Principal],
        lease: &dyn Lease,
    ) -> Result<(), BrainError> {
        let require_lease = || {
            let lost = || Unavailable::new("the lease on the notes was lost");
            lease.is_held().then_some(()).ok_or_else(lost)
        };
        require_lease()?;
        let (mut intent, batch) = (self.intent(), Digest::of(rand::random::<[u8; 16]>()));
        // A new note replaces nothing, so its entry in the log is not worth a sync of its own.
        if !intent.is_empty() || self.logged.iter().any(|(change, _)| change.before.is_some()) {
            (intent.changes, intent.batch) = (mem::take(&mut self.logged), batch);
        }
        let retracted = (!intent.changes.is_empty()).then_some(batch);
        self.archive(intent).await?;
        require_lease()?;
        let changes = self.changes();
        let written = if changes.is_empty() {
            Ok(())
        } else {
            self.backends.store.write(&changes, authors).await
        };
        let changes = mem::take(&mut self.logged);
        let retraction = || ArchiveUpdate { retracted, ..self.retraction() };
        let (closing, outcome) = match written {
            Ok(()) => (ArchiveUpdate { changes, batch, ..self.confirmation() }, Ok(())),
            Err(NoteWriteError::Conflict) => (retraction(), Err(BrainError::Conflict)),
            Err(NoteWriteError::Failed(cause)) => {
                (retraction(), Err(BrainError::NotWritten(cause)))
            }
            Err(NoteWriteError::Uncertain(cause)) => return Err(BrainError::Uncertain(cause)),
        };
        // Without this the archive is as a crash would leave it, which is safe.
        let tidied = match require_lease() {
            Ok(()) => self.archive(closing).await,
            lost => lost,
        };
        if let Err(cause) = tidied {
            tracing::warn!(tenant = %self.backends.tenant, %cause, "the notes' history was not tidied");
        }
        outcome
    }

    async fn archive(&self, update: ArchiveUpdate) -> Result<(), Unavailable> {
        if update.is_empty() {
            return Ok(());
        }
        self.backends.archive.update(update, self.backends.clock.now()).await
    }

    /// Deletions come last, so that a move that is cut short leaves two notes rather than none.
    fn changes(&self) -> Vec<NoteChange> {
        let change = |path: &NotePath| NoteChange {
            path: path.clone(),
            expected: self.etags.get(path).cloned(),
            bytes: self.working_set.text(path).map(Vec::from),
            modified: None,
        };
        let mut changes: Vec<_> = self.changed().map(change).collect();
        changes.sort_by_key(|change| change.bytes.is_none());
        changes
    }

    /// Only adds: nothing is pruned yet, and a moved note's history also stays where it was.
    /// A new note's history waits for the outcome, as nothing of a failed write should be stored.
    fn intent(&mut self) -> ArchiveUpdate {
        let texts = mem::take(&mut self.replaced);
        let histories = self.new_histories().filter(|(_, history)| history.keeps_any());
        let results = self.results.iter().map(|(key, first)| {
            let path = &first.written.path;
            let pending = UnconfirmedNoteWrite {
                before: self.found.revision(path),
                after: self.working_set.revision(path),
            };
            (*key, Some(first.awaiting(Some(pending))))
        });
        ArchiveUpdate {
            histories: histories.map(|(path, history)| (path.clone(), history.clone())).collect(),
            results: results.collect(),
            texts,
            untrusted: mem::take(&mut self.untrusted),
            attachment_floors: self.attachment_floors.clone(),
            ..ArchiveUpdate::default()
        }
    }

    fn confirmation(&self) -> ArchiveUpdate {
        let results = self.results.iter().map(|(key, first)| (*key, Some(first.clone())));
        ArchiveUpdate { results: results.collect(), ..self.settling(|_, history| history.pruned()) }
    }

    fn retraction(&self) -> ArchiveUpdate {
        let before = |key| self.found_results.get(key).cloned().flatten();
        let found = |path: &NotePath, _: &NoteHistory| {
            self.found
                .histories
                .get(path)
                .map(|found| NoteHistory::clone(found))
                .unwrap_or_default()
        };
        let results = self.results.keys().map(|key| (*key, before(key)));
        ArchiveUpdate { results: results.collect(), ..self.settling(found) }
    }

    /// Gives each new history its last form, and drops the texts that none then refers to.
    fn settling(
        &self,
        last_form: impl Fn(&NotePath, &NoteHistory) -> NoteHistory,
    ) -> ArchiveUpdate {
        let (mut update, mut needed, mut stored) =
            (ArchiveUpdate::default(), HashSet::new(), HashSet::new());
        for (path, history) in self.new_histories() {
            let settled = last_form(path, history);
            stored.extend(history.kept().map(|kept| kept.id));
            needed.extend(settled.kept().map(|kept| kept.id));
            if settled != *history || !history.keeps_any() {
                update.histories.push((path.clone(), settled));
            }
        }
        ArchiveUpdate { dropped_texts: stored.difference(&needed).copied().collect(), ..update }
    }

    fn new_histories(&self) -> impl Iterator<Item = (&NotePath, &NoteHistory)> {
        let histories = self.working_set.histories.iter();
        let changed =
            histories.filter(|(path, history)| self.found.histories.get(*path) != Some(history));
        changed.map(|(path, history)| (path, &**history))
    }
}
