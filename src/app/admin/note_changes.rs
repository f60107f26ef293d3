use std::ops::Range;

use super::authorized_admin::AuthorizedAdmin;
use crate::app::retry::AuthorityChangeError;
use crate::domain::access::Classification;
use crate::domain::notes::{ChangeNumber, ChangeSelection};
use crate::domain::primitives::{ConnectionId, NotePath, UndoId};
use crate::ports::Unavailable;
use crate::ports::inbound::{AdminError, NoteChangesView};
use crate::ports::store::CommitError;

/// Past this much text on one page, a file is shown without its diff.
const PAGE_BYTES: usize = 8 << 20;

impl AuthorizedAdmin<'_> {
    pub(super) async fn note_changes(
        &self,
        id: ConnectionId,
        selection: ChangeSelection,
        places: Range<usize>,
    ) -> Result<NoteChangesView, AdminError> {
        let review = self.tenant.settings.note_changes.as_ref().ok_or(AdminError::NotFound)?;
        let connection = self.snapshot(id).await?.connection;
        let set = review.changed_files(selection).await?;
        if matches!(selection, ChangeSelection::OfUndo(_)) && set.connection != Some(id) {
            return Err(AdminError::NotFound);
        }
        let (mut page, mut bytes) = (Vec::new(), 0);
        for file in set.entries().into_iter().skip(places.start).take(places.len()) {
            let texts = if bytes < PAGE_BYTES { review.texts(&set, file).await? } else { None };
            bytes += texts.iter().flatten().flatten().map(String::len).sum::<usize>();
            page.push((file.clone(), texts));
        }
        Ok(NoteChangesView { connection, set, page, undos: review.undos(id).await? })
    }

    pub(super) async fn label_note(
        &self,
        path: &NotePath,
        label: Classification,
    ) -> Result<(), AdminError> {
        let review = self.tenant.settings.note_changes.clone().ok_or(AdminError::NotFound)?;
        let (human, journal, path) =
            (self.human.clone(), self.stores.journal.clone(), path.clone());
        let labelling =
            tokio::spawn(async move { review.label(&path, label, &human, &*journal).await });
        let labelled = labelling.await.map_err(Unavailable::new)?;
        Ok(labelled.map_err(AuthorityChangeError::from)?.map(drop)?)
    }

    pub(super) async fn undo_note_changes(
        &self,
        selection: ChangeSelection,
        through: ChangeNumber,
    ) -> Result<Option<UndoId>, AdminError> {
        let review = self.tenant.settings.note_changes.clone().ok_or(AdminError::NotFound)?;
        let (human, journal) = (self.human.clone(), self.stores.journal.clone());
        // It goes on if the browser leaves.
        let undoing =
            tokio::spawn(async move { review.undo(selection, through, &human, &*journal).await });
        match undoing.await.map_err(Unavailable::new)? {
            Ok((undo, set)) => Ok(set.files.iter().any(|file| file.reversal.is_ok()).then_some(undo)),
            Err(CommitError::Unavailable(cause)) => Err(cause.into()),
            Err(CommitError::Conflict(_)) => Err(AdminError::Outdated(
                "something changed in that very moment, so what is listed here was not undone; try again".into(),
            )),
        }
    }
}
