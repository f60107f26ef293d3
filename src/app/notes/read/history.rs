use std::slice;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::reading::NoteReading;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::identity::Caller;
use crate::domain::notes::write::NO_NOTE;
use crate::domain::notes::{Revision, ShownNote};
use crate::domain::primitives::{Invalid, NotePath, Principal};

/// Stands for the author of a revision that was written in an editor, or pulled.
const OUTSIDE: &str = "outside";

#[derive(Deserialize)]
pub struct HistoryArguments {
    pub path: NotePath,
}

impl Brain {
    pub async fn revisions(
        &self,
        caller: &Arc<Caller>,
        HistoryArguments { path }: HistoryArguments,
    ) -> Result<NoteReading, BrainError> {
        let mut transaction = self.transaction();
        transaction.open(slice::from_ref(&path)).await?;
        transaction.open_histories(slice::from_ref(&path)).await?;
        let revisions = transaction.working_set.revisions(caller, &self.backends.policy(), &path);
        let Some(highest) = revisions.iter().map(|old| old.classification).max() else {
            let unreadable =
                transaction.working_set.visible(caller, &path).and_then(|note| note.text().err());
            return Err(unreadable.unwrap_or_else(|| Invalid::new(NO_NOTE)).into());
        };
        let describe = |old: &Revision| {
            json!({
                "revision": old.revision,
                "time": old.time,
                "principal": old.principal.as_ref().map_or(OUTSIDE, Principal::as_str),
            })
        };
        let result = json!({"revisions": revisions.iter().map(describe).collect::<Vec<_>>()});
        Ok(NoteReading { result, shown: vec![ShownNote::without_text(path, highest)] })
    }
}
