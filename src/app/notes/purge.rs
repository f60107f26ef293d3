//! Erasing what Doorward has kept of a deleted note.

use std::collections::BTreeSet;
use std::slice;

use super::brain::Brain;
use crate::domain::access::Classification;
use crate::domain::identity::Human;
use crate::domain::ledger::{Event, NoteRef};
use crate::domain::notes::{ChangeNumber, NoteHistory};
use crate::domain::primitives::{Invalid, NotePath};
use crate::ports::notes::ArchiveUpdate;
use crate::ports::store::{Commit, Journal};

impl Brain {
    /// How many of its revisions, and how many of the changes to it, are kept.
    pub async fn kept_of(&self, path: &NotePath) -> anyhow::Result<(usize, usize)> {
        let (update, _) = self.erasure(path).await?;
        Ok((update.dropped_texts.len(), update.purged.unwrap_or_default().len()))
    }

    pub async fn purge(
        &self,
        path: &NotePath,
        by: &Human,
        journal: &dyn Journal,
    ) -> anyhow::Result<()> {
        let _lease = self.writer.lease().await?;
        let (update, classification) = self.erasure(path).await?;
        let notes =
            NoteRef::all(&self.backends.key, by.tenant(), &[(path.clone(), classification)]);
        journal
            .commit(Commit::of(
                by.tenant(),
                Event::NotesPurged { by: by.principal().clone(), notes },
            ))
            .await?;
        Ok(self.backends.archive.update(update, self.backends.clock.now()).await?)
    }

    async fn erasure(&self, path: &NotePath) -> anyhow::Result<(ArchiveUpdate, Classification)> {
        let mut transaction = self.transaction();
        transaction.open_spellings(slice::from_ref(path)).await?;
        if transaction.found.present().next().is_some() {
            return Err(Invalid::new("there is a note at that path; delete it first").into());
        }
        // The log has the note's whole text at each path that it was moved from.
        let (mut purged, mut places) = (BTreeSet::new(), vec![(path.clone(), ChangeNumber::MAX)]);
        while let Some((path, until)) = places.pop() {
            for (number, change) in self.backends.archive.changes_at(&path).await? {
                if number <= until && purged.insert(number) {
                    places.extend(
                        change.part_of_move.and_then(|it| it.from).map(|from| (from, number)),
                    );
                }
            }
        }
        let histories = transaction.found.histories;
        let dropped_texts =
            Vec::from_iter(histories.values().flat_map(|it| it.kept()).map(|it| it.id));
        if dropped_texts.is_empty() && purged.is_empty() {
            return Err(Invalid::new("nothing is kept of a note at that path").into());
        }
        let classification = histories.values().map(|it| it.last_classification()).max();
        let update = ArchiveUpdate {
            histories: histories.into_keys().map(|path| (path, NoteHistory::default())).collect(),
            dropped_texts,
            purged: Some(purged.into_iter().collect()),
            ..ArchiveUpdate::default()
        };
        Ok((update, classification.unwrap_or(Classification::Confidential)))
    }
}
