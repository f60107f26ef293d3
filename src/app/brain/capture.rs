use std::sync::Arc;

use serde_json::json;

use super::{Brain, Failure, off_runtime};
use crate::{
    domain::{
        Invalid,
        caller::Caller,
        execution::Execution,
        note::{capture::Capture, policy::Note},
    },
    ports::note_store::NoteChange,
};

impl Brain {
    /// The note that a capture would store. The time and the suffix have no say in its
    /// classification, so the draft that is assessed and the one that is written agree.
    pub(super) async fn draft(
        &self,
        caller: &Arc<Caller>,
        capture: Capture,
    ) -> Result<Note, Invalid> {
        let (parts, caller) = (self.parts.clone(), caller.clone());
        let draft = move || capture.note(&caller, &parts.policy, parts.clock.now(), rand::random());
        off_runtime(draft).await.map_err(|cause| Invalid(cause.0))?
    }

    pub(super) async fn capture(
        &self,
        caller: &Arc<Caller>,
        capture: Capture,
    ) -> Result<Execution, Failure> {
        let note = self.draft(caller, capture).await?;
        let text = Some(note.text()?.to_owned());
        let Note { path, classification, .. } = note;
        let connection = caller.connection();
        let change = NoteChange { path: path.clone(), expected: None, text };
        self.writer.write(change, connection.principal.clone()).await?;
        let result = json!({
            "path": path,
            "classification": classification,
            "principal": connection.principal,
            "zone": connection.zone,
        });
        Ok(Execution::ok(result).touching(vec![(path, classification)]))
    }
}
