//! A write is planned to assess it or to show it, and planned afresh by the writer to carry it out.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;

use super::backends::off_runtime;
use super::brain::Brain;
use super::error::BrainError;
use super::write::{NoteWriteRequest, NoteWriteResult, NoteWriteTransaction};
use crate::domain::decision::{FlowCause, Permit};
use crate::domain::limits::Overloaded;
use crate::domain::notes::write::{LoadedNotes, NoteWrite};
use crate::domain::notes::{IdempotencyKey, NoteChangeDigest, ShownNote};
use crate::domain::primitives::{Invalid, NotePath};
use crate::domain::tools::{Action, PredictedEffects, ToolExecutionResult};
use crate::ports::tools::{ChangePreview, NotePreview};

impl Brain {
    pub(super) async fn write(
        &self,
        permit: &Permit,
        write: NoteWrite,
    ) -> Result<ToolExecutionResult, BrainError> {
        let action = permit.action();
        let request = NoteWriteRequest {
            approved: permit.spends().and_then(|approval| approval.change),
            planned_path: permit.notes().first().map(|(path, _)| path.clone()),
            may_change_lower: permit.flow().contains(&FlowCause::Confidential),
            ..self.request(action, write)
        };
        let write = request.write.clone();
        let NoteWriteResult { written, touched } = self.writer.write(request).await?;
        let connection = action.caller.connection();
        let result = match (&*write, &written.moved) {
            (NoteWrite::Capture(_), _) => json!({
                "path": written.path,
                "classification": written.classification,
                "principal": connection.principal,
                "zone": connection.zone,
            }),
            (_, Some(report)) => json!(self.finish_move(&write, &written, report).await),
            (_, None) => json!(written),
        };
        let named = written
            .named()
            .filter_map(|(path, level)| Some((NotePath::of_any_file(path).ok()?, *level)));
        let mut named = Vec::from_iter(named);
        let own = write.probes_text().then_some((written.path, written.classification));
        let shown = named
            .iter()
            .cloned()
            .chain(own)
            .map(|(path, level)| ShownNote::without_text(path, level));
        let handed = ShownNote::hand_over(&Vec::from_iter(shown), &[]);
        named.retain(|file| !touched.contains(file));
        Ok(ToolExecutionResult::ok(result).touching([touched, named].concat()).handing(handed))
    }

    /// What cannot be told now is left to the writer, which makes every check again.
    pub(super) async fn predict_write(
        &self,
        action: &Action,
        mut write: NoteWrite,
    ) -> Result<PredictedEffects, Invalid> {
        // A capture reads no note.
        let _slot = match &write {
            NoteWrite::Capture(_) => None,
            _ => match self.work_limiter.take(&action.caller).await {
                Ok(slot) => Some(slot),
                Err(Overloaded) => return Ok(PredictedEffects::default()),
            },
        };
        self.resolve_unicode_form(&action.caller, write.subject()).await.ok();
        let (request, mut transaction) = (self.request(action, write), self.transaction());
        let rehearsal = async {
            request.write.precheck(&request.caller, &self.backends.policy())?;
            if let Some(written) = transaction.repeated(&request).await? {
                return Ok(PredictedEffects::writing(written.classification));
            }
            let plan = transaction.plan(&request).await?;
            Ok(PredictedEffects {
                notes: plan.touched(),
                lowest: transaction.working_set.lowest_changed(&plan),
                ..PredictedEffects::writing(plan.written.classification)
            })
        };
        match rehearsal.await {
            Ok(effects) => Ok(effects),
            Err(BrainError::Denied(denial)) => denial.effects(),
            Err(_) => Ok(PredictedEffects::default()),
        }
    }

    pub(super) async fn preview_write(
        &self,
        action: &Action,
        mut write: NoteWrite,
    ) -> Result<ChangePreview, BrainError> {
        let _slot = self.work_limiter.take(&action.caller).await?;
        self.resolve_unicode_form(&action.caller, write.subject()).await?;
        let (request, mut transaction) = (self.request(action, write), self.transaction());
        transaction.take(&request).await?;
        let preview = off_runtime(move || {
            let NoteWriteTransaction { found, working_set, moved_from, .. } = &transaction;
            let text = |notes: &LoadedNotes, path: &NotePath| notes.text(path).map(str::to_owned);
            let moves = BTreeMap::from_iter(moved_from.iter().map(|(to, from)| (from, to)));
            let preview = |path: &NotePath| {
                let to = moves.get(path).copied();
                let name = match &*request.write {
                    NoteWrite::Capture(_) => format!("a new note in {}", path.folder()),
                    _ => path.as_str().to_owned(),
                };
                let (before, after) = (text(found, path), text(working_set, to.unwrap_or(path)));
                NotePreview {
                    path: name,
                    moved_to: to.map(|to| to.as_str().to_owned()),
                    before,
                    after,
                }
            };
            let is_own = |path: &&NotePath| !moved_from.contains_key(path);
            let mut notes: Vec<_> = transaction.changed().filter(is_own).map(preview).collect();
            notes.sort_by_key(|note| note.moved_to.is_none());
            let change = NoteChangeDigest::of(
                &transaction.backends.key,
                &request.write,
                &transaction.found,
                &transaction.working_set,
            );
            ChangePreview { notes, change, warning: None }
        });
        Ok(preview.await?)
    }

    fn request(&self, action: &Action, write: NoteWrite) -> NoteWriteRequest {
        let key = IdempotencyKey::of(action, &self.backends.key);
        NoteWriteRequest {
            caller: action.caller.clone(),
            write: Arc::new(write),
            key,
            approved: None,
            planned_path: None,
            flow: action.tool.policy.flow,
            may_change_lower: true,
        }
    }
}
