//! Showing the owner what a connection changed, and undoing it.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::Arc;

use async_trait::async_trait;

use super::backends::{NOTES_PER_READ, off_runtime};
use super::brain::Brain;
use super::write::NoteWriteTransaction;
use crate::domain::access::Classification;
use crate::domain::identity::Human;
use crate::domain::ledger::{Event, NoteRef};
use crate::domain::notes::write::PlannedChange;
use crate::domain::notes::{
    ChangeNumber, ChangeSelection, ChangeSet, ChangedFile, NoteContent, NoteMove, revision,
};
use crate::domain::primitives::{ConnectionId, Digest, Invalid, NotePath, Time, UndoId};
use crate::ports::Result;
use crate::ports::notes::{KnownPaths, NoteChangeReview, NoteStore};
use crate::ports::store::{Commit, CommitError, Conflict, Journal};

const FILES_PER_COMMIT: usize = 200;
const BYTES_PER_COMMIT: usize = 16 << 20;

#[async_trait]
impl NoteChangeReview for Brain {
    async fn changed_files(&self, selection: ChangeSelection) -> Result<ChangeSet> {
        self.change_set(selection, ChangeNumber::MAX).await
    }

    async fn texts(
        &self,
        set: &ChangeSet,
        file: &ChangedFile,
    ) -> Result<Option<[Option<String>; 2]>> {
        let origin = set.origin_of(file);
        let (Some(now), Some(there)) =
            (self.text_at(&file.path).await?, self.text_at(&origin.path).await?)
        else {
            return Ok(None);
        };
        let Some(wanted) = origin.before else { return Ok(now.map(|now| [None, Some(now)])) };
        let mut before = self.text_before(origin, there).await?.flatten();
        if before.is_none() && file.path.is_note() {
            let histories = self.backends.archive.histories(slice::from_ref(&file.path)).await?;
            if let Some(id) = histories.iter().find_map(|(_, history)| history.text_id(wanted)) {
                before = self.backends.archive.text(&id).await?;
            }
        }
        Ok(before.map(|before| [Some(before), now]))
    }

    async fn known_paths(&self) -> Result<Arc<KnownPaths>> {
        self.known_paths.of(&self.backends).await
    }

    async fn moves(&self) -> Result<Vec<NoteMove>> {
        self.backends.archive.moves().await
    }

    async fn undos(&self, connection: ConnectionId) -> Result<Vec<(UndoId, Time)>> {
        self.backends.archive.undos(connection).await
    }

    async fn undo(
        &self,
        selection: ChangeSelection,
        through: ChangeNumber,
        by: &Human,
        journal: &dyn Journal,
    ) -> Result<(UndoId, ChangeSet), CommitError> {
        let lease = self.writer.lease().await?;
        let set = self.change_set(selection, through).await?;
        let undo = UndoId::new(self.backends.clock.now(), rand::random());
        let Some(connection) = set.connection else { return Ok((undo, set)) };
        // Deletions come last, so that an undo of a move that is cut short leaves two notes rather than none.
        let mut files = Vec::from_iter(set.files.iter().filter(|file| file.reversal.is_ok()));
        files.sort_by_key(|file| file.before.is_none());
        let (mut files, mut expected_version) =
            (files.into_iter().peekable(), by.expected_version());
        while files.peek().is_some() {
            let (mut transaction, mut notes, mut bytes) = (self.transaction(), Vec::new(), 0);
            while let Some(file) =
                files.next_if(|_| notes.len() < FILES_PER_COMMIT && bytes < BYTES_PER_COMMIT)
            {
                let change = self.reversal(&mut transaction, file).await?;
                let working_set = &mut transaction.working_set;
                let both = working_set.note(&file.path).into_iter().chain(&change.note);
                bytes += both.clone().map(|it| it.text().map_or(0, str::len)).sum::<usize>();
                notes.extend(
                    both.map(|it| it.classification).max().map(|it| (file.path.clone(), it)),
                );
                let (changes, unmoved, now) =
                    (vec![change], BTreeMap::new(), self.backends.clock.now());
                let logged = working_set.logged(
                    &changes,
                    &unmoved,
                    (connection, Some(undo)),
                    (now, rand::random()),
                );
                transaction.replaced.extend(working_set.apply(
                    changes,
                    &unmoved,
                    by.principal(),
                    now,
                ));
                transaction.logged.extend(
                    logged.into_iter().map(|(it, removed)| (it.undoing(&set, file), removed)),
                );
            }
            let paths = notes.iter().map(|(path, _)| path.clone()).collect();
            let notes = NoteRef::all(&self.backends.key, by.tenant(), &notes);
            let event = Event::NotesUndone { by: by.principal().clone(), connection, undo, notes };
            journal
                .commit(Commit {
                    expected_version: expected_version.take(),
                    ..Commit::of(by.tenant(), event)
                })
                .await?;
            transaction.commit(slice::from_ref(by.principal()), &*lease).await?;
            self.writer.index(paths).await;
        }
        Ok((undo, set))
    }

    async fn label(
        &self,
        path: &NotePath,
        label: Classification,
        by: &Human,
        journal: &dyn Journal,
    ) -> Result<Result<Classification, Invalid>, CommitError> {
        self.relabel(path, label, by, journal).await
    }
}

impl Brain {
    async fn change_set(
        &self,
        selection: ChangeSelection,
        through: ChangeNumber,
    ) -> Result<ChangeSet> {
        let mut changes = self.backends.archive.changes(selection).await?;
        changes.retain(|(number, _)| *number <= through);
        let (paths, mut now) =
            (BTreeSet::from_iter(changes.iter().map(|(_, it)| it.path.clone())), BTreeMap::new());
        for paths in Vec::from_iter(paths).chunks(NOTES_PER_READ) {
            for (path, stored) in paths.iter().zip(self.backends.store.read(paths).await?) {
                now.extend(stored.map(|stored| match stored.content {
                    NoteContent::Text(text) => (path.clone(), revision(&text)),
                    _ => (path.clone(), Digest::default()),
                }));
            }
        }
        off_runtime(move || ChangeSet::new(changes, &now)).await
    }

    /// `None` for a file that is there and is not text.
    async fn text_at(&self, path: &NotePath) -> Result<Option<Option<String>>> {
        Ok(
            match self
                .backends
                .store
                .read(slice::from_ref(path))
                .await?
                .pop()
                .flatten()
                .map(|it| it.content)
            {
                Some(NoteContent::Text(text)) => Some(Some(text)),
                Some(_) => None,
                None => Some(None),
            },
        )
    }

    /// From the file's text `now`. `None` if the changes do not lead back from there to the very bytes.
    async fn text_before(
        &self,
        file: &ChangedFile,
        now: Option<String>,
    ) -> Result<Option<Option<String>>> {
        let (Ok(steps), true) = (&file.reversal, now.as_deref().map(revision) == file.now) else {
            return Ok(None);
        };
        let Some(wanted) = file.before else { return Ok(Some(None)) };
        let mut text = now.unwrap_or_default();
        for (number, change) in steps {
            let removed = self.backends.archive.removed_by(*number).await?;
            if !removed.is_some_and(|removed| change.take_back(&mut text, &removed)) {
                return Ok(None);
            }
        }
        Ok((revision(&text) == wanted).then_some(Some(text)))
    }

    async fn reversal(
        &self,
        transaction: &mut NoteWriteTransaction,
        file: &ChangedFile,
    ) -> Result<PlannedChange, CommitError> {
        let paths = slice::from_ref(&file.path);
        transaction.open(paths).await?;
        transaction.open_histories(paths).await?;
        let now = transaction.working_set.note(&file.path).map(|it| it.text().map(str::to_owned));
        let now = now.transpose().map_err(|_| Conflict::RecordChanged)?;
        let before = self.text_before(file, now).await?.ok_or(Conflict::RecordChanged)?;
        let (policy, path) = (self.backends.policy(), file.path.clone());
        let note =
            off_runtime(move || before.map(|it| policy.classify(path, NoteContent::Text(it))))
                .await?;
        Ok(PlannedChange { path: file.path.clone(), note })
    }
}
