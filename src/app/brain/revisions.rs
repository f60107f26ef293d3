use std::{slice, sync::Arc};

use serde::Deserialize;
use serde_json::json;

use super::{Brain, Failure};
use crate::domain::{
    Invalid,
    caller::Caller,
    execution::Execution,
    name::Principal,
    note::{history::Revision, path::NotePath, write::NO_NOTE},
};

/// Stands for the author of a revision that was written in an editor, or pulled.
const OUTSIDE: &str = "outside";

#[derive(Deserialize)]
pub struct Revisions {
    pub path: NotePath,
}

impl Brain {
    pub(super) async fn revisions(
        &self,
        caller: &Arc<Caller>,
        Revisions { path }: Revisions,
    ) -> Result<Execution, Failure> {
        let mut desk = self.desk();
        desk.open(slice::from_ref(&path)).await?;
        desk.open_histories(slice::from_ref(&path)).await?;
        let revisions = desk.scene.revisions(caller, &self.parts.policy(), &path);
        let Some(highest) = revisions.iter().map(|old| old.classification).max() else {
            let unreadable = desk.scene.visible(caller, &path).and_then(|note| note.text().err());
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
        Ok(Execution::ok(result).touching(vec![(path, highest)]))
    }
}
