//! An owner sets a note's label. Nothing else lowers one, but for editing the file.

use std::{collections::BTreeMap, slice};

use super::backends::off_runtime;
use super::brain::Brain;
use crate::domain::access::Classification;
use crate::domain::identity::Human;
use crate::domain::ledger::{Event, NoteRef};
use crate::domain::notes::revision;
use crate::domain::notes::write::PlannedChange;
use crate::domain::primitives::{Invalid, NotePath};
use crate::ports::store::{Commit, CommitError, Journal};

impl Brain {
    pub(super) async fn relabel(
        &self,
        path: &NotePath,
        label: Classification,
        by: &Human,
        journal: &dyn Journal,
    ) -> Result<Result<Classification, Invalid>, CommitError> {
        let (lease, mut transaction) = (self.writer.lease().await?, self.transaction());
        transaction.open(slice::from_ref(path)).await?;
        transaction.open_histories(slice::from_ref(path)).await?;
        let Some(old) = transaction.found.note(path).cloned() else {
            return Ok(Err(Invalid::new("there is no note at that path")));
        };
        let (policy, before) = (self.backends.policy(), old.classification);
        let new = match off_runtime(move || policy.relabel(&old, label)).await? {
            Ok(new) => new,
            Err(Invalid(why)) => {
                return Ok(Err(Invalid(format!("the note cannot be made {label}: {why}"))));
            }
        };
        let [was, is] = [transaction.found.revision(path), new.text().ok().map(revision)];
        if was == is {
            return Ok(Ok(before));
        }
        // A new label is no review of what strangers may have written there.
        if !self.backends.archive.untrusted(was.as_slice()).await?.is_empty() {
            transaction.untrusted.extend(is);
        }
        let notes = NoteRef::all(&self.backends.key, by.tenant(), &[(path.clone(), before)]);
        let event = Event::NotesLabelled { by: by.principal().clone(), notes, label };
        journal
            .commit(Commit {
                expected_version: by.expected_version(),
                ..Commit::of(by.tenant(), event)
            })
            .await?;
        let (change, now) =
            (PlannedChange { path: path.clone(), note: Some(new) }, self.backends.clock.now());
        transaction.replaced =
            transaction.working_set.apply(vec![change], &BTreeMap::new(), by.principal(), now);
        transaction.commit(slice::from_ref(by.principal()), &*lease).await?;
        self.writer.index(vec![path.clone()]).await;
        Ok(Ok(before))
    }
}
