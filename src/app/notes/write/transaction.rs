//! Fresh reads of the store and the archive, with planned writes laid over them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::slice;
use std::sync::Arc;

use crate::app::notes::backends::{BrainBackends, NOTES_PER_READ, off_runtime};
use crate::app::notes::indexer::Indexer;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::search::{NoteIndexFilter, SortOrder};
use crate::domain::notes::write::LoadedNotes;
use crate::domain::notes::{IdempotencyRecord, LoggedChange, Note, NoteContent};
use crate::domain::primitives::{Digest, NotePath};
use crate::ports::Result;
use crate::ports::notes::Etag;

pub struct NoteWriteTransaction {
    pub backends: Arc<BrainBackends>,
    pub indexer: Arc<Indexer>,
    /// As it was read.
    pub found: LoadedNotes,
    pub etags: HashMap<NotePath, Etag>,
    pub found_results: HashMap<Digest, Option<IdempotencyRecord>>,
    /// As the writes so far would leave it.
    pub working_set: LoadedNotes,
    pub results: HashMap<Digest, IdempotencyRecord>,
    /// The texts that those writes replace.
    pub replaced: Vec<(Digest, String)>,
    /// Those of their new revisions that may hold strangers' text.
    pub untrusted: Vec<Digest>,
    /// Their entries in the log of changes, each with the text that it removes.
    pub logged: Vec<(LoggedChange, String)>,
    pub attachment_floors: Vec<(String, Classification)>,
    pub moved_from: BTreeMap<NotePath, NotePath>,
}

impl NoteWriteTransaction {
    pub fn new(backends: &Arc<BrainBackends>, indexer: &Arc<Indexer>) -> Self {
        Self {
            backends: backends.clone(),
            indexer: indexer.clone(),
            found: LoadedNotes::default(),
            etags: HashMap::new(),
            found_results: HashMap::new(),
            working_set: LoadedNotes::default(),
            results: HashMap::new(),
            replaced: Vec::new(),
            untrusted: Vec::new(),
            logged: Vec::new(),
            attachment_floors: Vec::new(),
            moved_from: BTreeMap::new(),
        }
    }

    /// Reads those of these notes that are not in the working set yet.
    pub async fn open(&mut self, paths: &[NotePath]) -> Result<()> {
        let unread =
            paths.iter().filter(|path| !self.working_set.notes.contains_key(path)).cloned();
        for paths in Vec::from_iter(unread.collect::<BTreeSet<_>>()).chunks(NOTES_PER_READ) {
            for (path, found) in paths.iter().zip(self.backends.fetch(paths).await?) {
                let (current, etag) =
                    found.map(|(current, etag)| (Arc::new(current), etag)).unzip();
                self.etags.extend(etag.map(|etag| (path.clone(), etag)));
                self.found.notes.insert(path.clone(), current.clone());
                self.working_set.notes.insert(path.clone(), current);
            }
        }
        Ok(())
    }

    pub async fn open_histories(&mut self, paths: &[NotePath]) -> Result<()> {
        let unread = paths.iter().filter(|path| !self.working_set.histories.contains_key(path));
        let unread: Vec<_> = unread.cloned().collect();
        if unread.is_empty() {
            return Ok(());
        }
        let stored = self.backends.archive.histories(&unread).await?.into_iter();
        for (path, history) in
            stored.chain(unread.into_iter().map(|path| (path, Default::default())))
        {
            let history = Arc::new(history);
            self.found.histories.entry(path.clone()).or_insert(history.clone());
            self.working_set.histories.entry(path).or_insert(history);
        }
        Ok(())
    }

    /// Opens the notes and histories at these paths in any letter case or Unicode form.
    pub async fn open_spellings(&mut self, paths: &[NotePath]) -> Result<()> {
        let places = self
            .backends
            .index
            .list(&NoteIndexFilter::at(paths), SortOrder::Path, None, u32::MAX)
            .await?;
        self.open_histories(paths).await?;
        let keys = BTreeSet::from_iter(paths.iter().map(NotePath::key));
        let known = places
            .into_iter()
            .map(|place| place.path)
            .chain(self.working_set.histories.keys().cloned());
        self.open(&Vec::from_iter(known.filter(|other| keys.contains(&other.key())))).await
    }

    /// A revision that `caller` may see, classified as the higher of then and now.
    pub async fn old_note(
        &mut self,
        caller: &Caller,
        path: &NotePath,
        revision: Digest,
    ) -> Result<Option<Note>> {
        self.open(slice::from_ref(path)).await?;
        self.open_histories(slice::from_ref(path)).await?;
        let Some(old) =
            self.working_set.find_revision(caller, &self.backends.policy(), path, revision)
        else {
            return Ok(None);
        };
        let text = match old.kept {
            None => self.working_set.text(path).map(str::to_owned),
            Some(kept) => match self.replaced.iter().find(|(id, _)| *id == kept.id) {
                Some((_, text)) => Some(text.clone()),
                None => self.backends.archive.text(&kept.id).await?,
            },
        };
        let (Some(text), policy, path) = (text, self.backends.policy(), path.clone()) else {
            return Ok(None);
        };
        // It may have been stored before its secret or its tag came to count.
        let note = off_runtime(move || {
            let classification = old.classification.max(policy.content_floor(&path, &text));
            Note { path, content: NoteContent::Text(text), classification }
        });
        Ok(Some(note.await?).filter(|note| note.is_visible_to(caller)))
    }

    /// How much text was read or replaced.
    pub fn bytes(&self) -> usize {
        let found = self.found.notes.keys().filter_map(|path| self.found.text(path));
        found.chain(self.replaced.iter().map(|(_, text)| text.as_str())).map(str::len).sum()
    }

    /// The paths whose text is no longer what was found.
    pub fn changed(&self) -> impl Iterator<Item = &NotePath> {
        self.working_set
            .notes
            .keys()
            .filter(|path| self.working_set.text(path) != self.found.text(path))
    }
}
