//! Finding the notes that link to attachments, whoever may see those notes.

use super::backends::{BrainBackends, NOTES_PER_READ, off_runtime};
use super::indexer::Indexer;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::links::{LinkTarget, endings_of};
use crate::domain::notes::search::{IndexToken, NoteIndexFilter, SortOrder};
use crate::domain::notes::vault::AttachmentFloors;
use crate::domain::primitives::{NotePath, key_of};
use crate::ports::Result;

impl BrainBackends {
    /// Of all attachments, the wanted ones that `caller` may see, as far as their place and the links to them go.
    pub(super) async fn visible_attachments(
        &self,
        indexer: &Indexer,
        caller: &Caller,
        all: Vec<NotePath>,
        is_wanted: impl Fn(&NotePath) -> bool,
    ) -> Result<Vec<LinkTarget>> {
        let readable =
            |path: &&NotePath| is_wanted(path) && caller.connection().folders.may_read(path);
        let paths = Vec::from_iter(all.iter().filter(readable).cloned());
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // Before the index is asked, so that a note which is indexed meanwhile is in one of the two.
        let lagging = indexer.lagging().await?;
        let mut floors = AttachmentFloors::default();
        let unreadable = NoteIndexFilter::any_of(vec![IndexToken::unreadable()]);
        floors.is_incomplete = lagging.is_none()
            || !self.index.list(&unreadable, SortOrder::Path, None, 1).await?.is_empty();
        floors.add(
            self.archive
                .attachment_floors(&Vec::from_iter(paths.iter().flat_map(endings_of)))
                .await?,
        );

        let names = paths.iter().map(|path| IndexToken::linking(&key_of(path.file_name())));
        let higher = Classification::ALL
            .into_iter()
            .filter(|it| *it > self.configured.default_classification);
        let linking = NoteIndexFilter::any_of(names.collect())
            .having(higher.map(IndexToken::classified).collect());
        let linking = self.index.list(&linking, SortOrder::Path, None, u32::MAX).await?;
        let is_raised =
            |path: &NotePath| self.configured.floor(path) > self.configured.default_classification;
        let canvases =
            all.into_iter().filter(|path| path.extension() == "canvas" && is_raised(path));
        let linking = linking.into_iter().map(|it| it.path);
        let notes = Vec::from_iter(lagging.into_iter().flatten().chain(linking).chain(canvases));
        for notes in notes.chunks(NOTES_PER_READ) {
            if paths
                .iter()
                .all(|path| floors.classify(&self.configured, path) == Classification::Confidential)
            {
                break;
            }
            let found = self.fetch(notes).await?.into_iter().flatten();
            floors = off_runtime(move || {
                found.for_each(|(found, _)| floors.add_note(&found.note));
                floors
            })
            .await?;
        }
        // A folder's attachments go where its notes do, and nothing shows which they were.
        floors.is_incomplete |= !self.guard.vanished().is_empty();
        let policy = self.policy();
        let classified = paths.into_iter().map(|path| {
            let classification = floors.classify(&policy, &path);
            LinkTarget::of_attachment(path, classification)
        });
        Ok(classified.filter(|it| caller.may_hold(it.classification)).collect())
    }
}
