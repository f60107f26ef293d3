//! The brain's ports in memory, with faults that a test can switch on.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use async_trait::async_trait;
use tokio::sync::Notify;

use crate::domain::access::Classification;
use crate::domain::notes::search::PassageDigest;
use crate::domain::notes::search::{
    IndexToken, IndexedNoteId, NoteIndexFilter, NoteSummary, Postings, SortKey, SortOrder,
};
use crate::domain::notes::{
    ChangeNumber, ChangeSelection, ConfidentialFolderNote, IdempotencyRecord, LoggedChange,
    NoteHistory, NoteMove, StoreLocation,
};
use crate::domain::primitives::{
    ConnectionId, Digest, Folder, Invalid, NotePath, Principal, Time, UndoId,
};
use crate::domain::testing::fixtures::now;
use crate::ports::external::Clock;
use crate::ports::notes::{
    ArchiveUpdate, ChangedNotes, Etag, FileContent, IndexEntry, NoteArchive, NoteChange, NoteIndex,
    NoteStore, NoteWriteError, PdfReader, StoredNote,
};
use crate::ports::store::{Lease, LeaseProvider};
use crate::ports::{Result, Unavailable};

/// Writes below `readonly/` fail, those below `flaky/` are uncertain, and the index refuses
/// `indigestible.md`.
#[derive(Default)]
pub struct FakeBrain {
    state: Mutex<FakeState>,
    pub edited: Notify,
}

#[derive(Default)]
pub struct FakeState {
    members: HashMap<String, BTreeMap<NotePath, ConfidentialFolderNote>>,
    pub notes: BTreeMap<NotePath, Vec<u8>>,
    pub entries: BTreeMap<IndexedNoteId, IndexEntry>,
    pub entries_put: IndexedNoteId,
    /// What the store reports next, in place of a change to anything.
    pub reported: Option<Vec<NotePath>>,
    pub histories: BTreeMap<NotePath, NoteHistory>,
    pub texts: HashMap<Digest, String>,
    untrusted: Vec<Digest>,
    pub results: HashMap<Digest, IdempotencyRecord>,
    /// Each with its batch and the text that it removed.
    changes: BTreeMap<ChangeNumber, (Digest, LoggedChange, String)>,
    attachment_floors: Vec<(String, Classification)>,
    /// The archive fails once it has taken this many more updates.
    pub archive_lasts: Option<usize>,
    /// Saved by an editor just before the next commit.
    pub rival_edit: Option<(NotePath, Vec<u8>)>,
    pub commits: usize,
    pub leases_taken: usize,
    pub index_is_down: bool,
    pub lease_is_lost: bool,
    pub renumber_after_postings: bool,
    /// Set before a brain starts, for it to search by meaning.
    pub models: Option<std::sync::Arc<super::fake_models::FakeModels>>,
}

impl FakeBrain {
    pub fn state(&self) -> MutexGuard<'_, FakeState> {
        self.state.lock().unwrap()
    }

    pub fn save(&self, path: &str, bytes: impl Into<Vec<u8>>) {
        let setting = NotePath::of_settings().into_iter().find(|it| it.as_str() == path);
        let path = setting.unwrap_or_else(|| NotePath::of_any_file(path).unwrap());
        self.state().notes.insert(path, bytes.into());
    }

    fn index(&self) -> Result<MutexGuard<'_, FakeState>> {
        Some(self.state()).filter(|state| !state.index_is_down).ok_or(Unavailable::new("down"))
    }
}

impl FakeState {
    fn changes_where(
        &self,
        is_wanted: impl Fn(&LoggedChange) -> bool,
    ) -> Vec<(ChangeNumber, LoggedChange)> {
        let all = self.changes.iter().map(|(number, (_, change, _))| (*number, change.clone()));
        all.filter(|(_, change)| is_wanted(change)).collect()
    }

    fn put(&mut self, entry: IndexEntry) {
        self.entries.retain(|_, old| old.path != entry.path);
        self.entries_put += 1;
        self.entries.insert(self.entries_put, entry);
    }
}

fn etag(bytes: &[u8]) -> Etag {
    Etag(Digest::of(bytes).to_string())
}

#[async_trait]
impl NoteStore for FakeBrain {
    async fn location(&self) -> Result<StoreLocation> {
        Ok(StoreLocation::default())
    }

    async fn list(&self) -> Result<Vec<(NotePath, Etag)>> {
        let state = self.state();
        let notes = state.notes.iter().filter(|(path, _)| path.is_note());
        Ok(notes.map(|(path, bytes)| (path.clone(), etag(bytes))).collect())
    }

    async fn list_attachments(&self) -> Result<Vec<NotePath>> {
        Ok(self
            .state()
            .notes
            .keys()
            .filter_map(|it| NotePath::of_attachment(it.as_str()))
            .collect())
    }

    async fn read_attachment(&self, path: &NotePath, _: usize) -> Result<Option<FileContent>> {
        Ok(self.state().notes.get(path).cloned().map(FileContent::Bytes))
    }

    async fn read(&self, paths: &[NotePath]) -> Result<Vec<Option<StoredNote>>> {
        let stored = |bytes: Vec<u8>| StoredNote {
            etag: etag(&bytes),
            content: bytes.into(),
            modified: now(),
        };
        Ok(paths.iter().map(|path| self.state().notes.get(path).cloned().map(stored)).collect())
    }

    async fn write(&self, changes: &[NoteChange], _: &[Principal]) -> Result<(), NoteWriteError> {
        let any_in = |folder| changes.iter().any(|change| change.path.as_str().starts_with(folder));
        if any_in("readonly/") {
            return Err(NoteWriteError::Failed(Unavailable::new("read-only")));
        } else if any_in("flaky/") {
            return Err(NoteWriteError::Uncertain(Unavailable::new("no answer")));
        }
        let state = &mut *self.state();
        state.notes.extend(state.rival_edit.take());
        let found = |path| state.notes.get(path).map(|bytes: &Vec<u8>| etag(bytes));
        if changes.iter().any(|change| found(&change.path) != change.expected) {
            return Err(NoteWriteError::Conflict);
        }
        for NoteChange { path, bytes, .. } in changes {
            state.notes.remove(path);
            state.notes.extend(bytes.clone().map(|bytes| (path.clone(), bytes)));
        }
        state.commits += 1;
        Ok(())
    }

    async fn changed(&self) -> ChangedNotes {
        self.edited.notified().await;
        self.state().reported.take().map_or(ChangedNotes::Anything, ChangedNotes::Notes)
    }
}

#[async_trait]
impl NoteIndex for FakeBrain {
    async fn etags(&self) -> Result<HashMap<NotePath, String>> {
        let state = self.index()?;
        Ok(state.entries.values().map(|entry| (entry.path.clone(), entry.etag.clone())).collect())
    }

    async fn update(&self, put: Vec<IndexEntry>, gone: Vec<NotePath>) -> Result<()> {
        let mut state = self.index()?;
        if put.iter().any(|entry| entry.path.stem() == "indigestible") {
            return Err(Unavailable::new("refused"));
        }
        state.entries.retain(|_, entry| !gone.contains(&entry.path));
        put.into_iter().for_each(|entry| state.put(entry));
        Ok(())
    }

    async fn postings(&self, tokens: Vec<IndexToken>) -> Result<Postings> {
        let mut state = self.index()?;
        let having = |token: IndexToken| {
            let entries = state.entries.iter().filter(|(_, entry)| entry.tokens.contains(&token));
            (token.clone(), entries.map(|(number, _)| *number).collect())
        };
        let postings = tokens.into_iter().map(having).collect();
        if std::mem::take(&mut state.renumber_after_postings) {
            std::mem::take(&mut state.entries).into_values().for_each(|entry| state.put(entry));
        }
        Ok(postings)
    }

    async fn list(
        &self,
        selection: &NoteIndexFilter,
        sort: SortOrder,
        after: Option<&SortKey>,
        limit: u32,
    ) -> Result<Vec<SortKey>> {
        let state = self.index()?;
        let selected = state.entries.values().filter(|entry| {
            selection
                .groups()
                .iter()
                .all(|any| any.iter().any(|token| entry.tokens.contains(token)))
        });
        let places = selected.map(|entry| SortKey {
            rank: entry.modified.millis() * sort.weight_of_time(),
            path: entry.path.clone(),
        });
        let later: BTreeSet<_> = places.filter(|place| Some(place) > after).collect();
        Ok(later.into_iter().take(limit as usize).collect())
    }

    async fn having_prefix(&self, prefixes: Vec<IndexToken>) -> Result<Vec<IndexedNoteId>> {
        let has =
            |token: &IndexToken| prefixes.iter().any(|it| token.as_str().starts_with(it.as_str()));
        Ok(self
            .index()?
            .entries
            .iter()
            .filter(|(_, entry)| entry.tokens.iter().any(has))
            .map(|(note, _)| *note)
            .collect())
    }

    async fn paths(&self, notes: &[IndexedNoteId]) -> Result<Vec<(IndexedNoteId, NotePath)>> {
        let state = self.index()?;
        Ok(notes
            .iter()
            .filter_map(|note| Some((*note, state.entries.get(note)?.path.clone())))
            .collect())
    }

    async fn summaries(
        &self,
        after: IndexedNoteId,
        limit: u32,
    ) -> Result<Vec<(IndexedNoteId, NoteSummary)>> {
        let state = self.index()?;
        let later = state.entries.range(after + 1..).take(limit as usize);
        Ok(later
            .map(|(note, it)| (*note, it.summary.clone().at(it.path.clone(), it.modified)))
            .collect())
    }

    async fn passages(
        &self,
        after: IndexedNoteId,
        limit: u32,
    ) -> Result<Vec<(IndexedNoteId, Vec<PassageDigest>)>> {
        Ok(self
            .index()?
            .entries
            .range(after + 1..)
            .take(limit as usize)
            .map(|(note, it)| (*note, it.passages.clone()))
            .collect())
    }
}

#[async_trait]
impl NoteArchive for FakeBrain {
    async fn paths(&self) -> Result<Vec<NotePath>> {
        Ok(Vec::new())
    }

    async fn moves(&self) -> Result<Vec<NoteMove>> {
        Ok(Vec::new())
    }

    async fn location(&self, _: &Digest) -> Result<Option<StoreLocation>> {
        Ok(Some(StoreLocation::default()))
    }

    async fn set_location(&self, _: &Digest, _: &StoreLocation) -> Result<()> {
        Ok(())
    }

    async fn members(&self, folder: &Folder) -> Result<BTreeMap<NotePath, ConfidentialFolderNote>> {
        Ok(self.state().members.get(&folder.key()).cloned().unwrap_or_default())
    }

    async fn update_members(
        &self,
        folder: &Folder,
        changes: Vec<(NotePath, Option<ConfidentialFolderNote>)>,
    ) -> Result<()> {
        let mut state = self.state();
        let members = state.members.entry(folder.key()).or_default();
        for (path, member) in changes {
            members.remove(&path);
            members.extend(member.map(|member| (path, member)));
        }
        Ok(())
    }

    async fn histories(&self, paths: &[NotePath]) -> Result<Vec<(NotePath, NoteHistory)>> {
        let all = self.state().histories.clone().into_iter();
        Ok(all.filter(|(known, _)| paths.iter().any(|path| path.key() == known.key())).collect())
    }

    async fn text(&self, id: &Digest) -> Result<Option<String>> {
        Ok(self.state().texts.get(id).cloned())
    }

    async fn untrusted(&self, revisions: &[Digest]) -> Result<Vec<Digest>> {
        Ok(revisions.iter().filter(|it| self.state().untrusted.contains(it)).copied().collect())
    }

    async fn changes(
        &self,
        selection: ChangeSelection,
    ) -> Result<Vec<(ChangeNumber, LoggedChange)>> {
        Ok(self.state().changes_where(|it| match selection {
            ChangeSelection::Since(connection, since) => {
                it.connection == connection && it.time >= since && it.undo.is_none()
            }
            ChangeSelection::OfUndo(undo) => it.undo == Some(undo),
        }))
    }

    async fn changes_at(&self, path: &NotePath) -> Result<Vec<(ChangeNumber, LoggedChange)>> {
        Ok(self.state().changes_where(|it| it.path.key() == path.key()))
    }

    async fn removed_by(&self, change: ChangeNumber) -> Result<Option<String>> {
        Ok(self.state().changes.get(&change).map(|(.., removed)| removed.clone()))
    }

    async fn undos(&self, _: ConnectionId) -> Result<Vec<(UndoId, Time)>> {
        Ok(Vec::new())
    }

    async fn attachment_floors(&self, _: &[String]) -> Result<Vec<(String, Classification)>> {
        Ok(self.state().attachment_floors.clone())
    }

    async fn first_result(&self, key: &Digest, _: Time) -> Result<Option<IdempotencyRecord>> {
        Ok(self.state().results.get(key).cloned())
    }

    async fn update(&self, update: ArchiveUpdate, _: Time) -> Result<()> {
        let mut state = self.state();
        if let Some(left) = &mut state.archive_lasts {
            *left = left.checked_sub(1).ok_or(Unavailable::new("down"))?;
        }
        for (change, removed) in update.changes {
            let number = state.changes.keys().last().map_or(1, |last| last + 1);
            state.changes.insert(number, (update.batch, change, removed));
        }
        state.changes.retain(|_, (batch, ..)| Some(*batch) != update.retracted);
        state.attachment_floors.extend(update.attachment_floors);
        state.histories.extend(update.histories);
        state.histories.retain(|_, history| !history.is_empty());
        state.texts.extend(update.texts);
        state.untrusted.extend(update.untrusted);
        state.texts.retain(|id, _| !update.dropped_texts.contains(id));
        for (key, first) in update.results {
            state.results.remove(&key);
            state.results.extend(first.map(|first| (key, first)));
        }
        Ok(())
    }
}

/// A "PDF" is its one page's text.
#[async_trait]
impl PdfReader for FakeBrain {
    async fn pages(&self, pdf: Vec<u8>) -> Result<Vec<Option<String>>, Invalid> {
        Ok(vec![String::from_utf8(pdf).ok()])
    }
}

struct FakeLease(bool);

impl Lease for FakeLease {
    fn is_held(&self) -> bool {
        self.0
    }
}

#[async_trait]
impl LeaseProvider for FakeBrain {
    async fn acquire(&self, _: &str, _: Duration) -> Result<Option<Box<dyn Lease>>> {
        // On a paused clock, this lets every concurrent write reach the queue.
        tokio::time::sleep(Duration::from_millis(1)).await;
        let mut state = self.state();
        state.leases_taken += 1;
        Ok(Some(Box::new(FakeLease(!state.lease_is_lost))))
    }
}

impl Clock for FakeBrain {
    fn now(&self) -> Time {
        now()
    }
}
