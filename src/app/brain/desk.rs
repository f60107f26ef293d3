//! Fresh reads of the store and the archive, with planned writes laid over them.

use std::{
    collections::{BTreeSet, HashMap},
    slice,
    sync::Arc,
};

use super::{
    BrainParts,
    indexer::{Indexer, NOTES_PER_READ},
};
use crate::{
    domain::{
        caller::Caller,
        digest::Digest,
        note::{
            path::NotePath,
            policy::{Content, Note},
            repeat::FirstResult,
            write::Scene,
        },
    },
    ports::{Unavailable, note_store::Stamp},
};

pub struct Desk {
    pub parts: Arc<BrainParts>,
    pub indexer: Arc<Indexer>,
    /// As it was read.
    pub found: Scene,
    pub stamps: HashMap<NotePath, Stamp>,
    pub found_results: HashMap<Digest, Option<FirstResult>>,
    /// As the writes so far would leave it.
    pub scene: Scene,
    pub results: HashMap<Digest, FirstResult>,
    /// The texts that those writes replace.
    pub replaced: Vec<(Digest, String)>,
}

impl Desk {
    pub fn new(parts: &Arc<BrainParts>, indexer: &Arc<Indexer>) -> Self {
        Self {
            parts: parts.clone(),
            indexer: indexer.clone(),
            found: Scene::default(),
            stamps: HashMap::new(),
            found_results: HashMap::new(),
            scene: Scene::default(),
            results: HashMap::new(),
            replaced: Vec::new(),
        }
    }

    /// Reads those of these notes that are not on the desk yet.
    pub async fn open(&mut self, paths: &[NotePath]) -> Result<(), Unavailable> {
        let unread = paths.iter().filter(|path| !self.scene.notes.contains_key(path)).cloned();
        for paths in Vec::from_iter(unread.collect::<BTreeSet<_>>()).chunks(NOTES_PER_READ) {
            for (path, found) in paths.iter().zip(self.parts.fetch(paths).await?) {
                let (current, stamp) =
                    found.map(|(current, stamp)| (Arc::new(current), stamp)).unzip();
                self.stamps.extend(stamp.map(|stamp| (path.clone(), stamp)));
                self.found.notes.insert(path.clone(), current.clone());
                self.scene.notes.insert(path.clone(), current);
            }
        }
        Ok(())
    }

    pub async fn open_histories(&mut self, paths: &[NotePath]) -> Result<(), Unavailable> {
        let unread = paths.iter().filter(|path| !self.scene.histories.contains_key(path));
        let unread: Vec<_> = unread.cloned().collect();
        if unread.is_empty() {
            return Ok(());
        }
        let stored = self.parts.archive.histories(&unread).await?.into_iter();
        for (path, history) in
            stored.chain(unread.into_iter().map(|path| (path, Default::default())))
        {
            let history = Arc::new(history);
            self.found.histories.entry(path.clone()).or_insert(history.clone());
            self.scene.histories.entry(path).or_insert(history);
        }
        Ok(())
    }

    /// A revision that `caller` may see, classified as the higher of then and now.
    pub async fn old_note(
        &mut self,
        caller: &Caller,
        path: &NotePath,
        revision: Digest,
    ) -> Result<Option<Note>, Unavailable> {
        self.open(slice::from_ref(path)).await?;
        self.open_histories(slice::from_ref(path)).await?;
        let Some(old) = self.scene.find_revision(caller, &self.parts.policy(), path, revision)
        else {
            return Ok(None);
        };
        let text = match old.kept {
            None => self.scene.text(path).map(str::to_owned),
            Some(kept) => match self.replaced.iter().find(|(id, _)| *id == kept.id) {
                Some((_, text)) => Some(text.clone()),
                None => self.parts.archive.text(&kept.id).await?,
            },
        };
        let classification = old.classification;
        Ok(text.map(|text| Note {
            path: path.clone(),
            content: Content::Text(text),
            classification,
        }))
    }

    /// How much text was read or replaced.
    pub fn bytes(&self) -> usize {
        let found = self.found.notes.keys().filter_map(|path| self.found.text(path));
        found.chain(self.replaced.iter().map(|(_, text)| text.as_str())).map(str::len).sum()
    }

    /// The paths whose text is no longer what was found.
    pub fn changed(&self) -> impl Iterator<Item = &NotePath> {
        self.scene.notes.keys().filter(|path| self.scene.text(path) != self.found.text(path))
    }
}
