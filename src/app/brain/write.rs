//! A write is planned to assess it or to show it, and planned afresh by the writer to carry it out.

use std::sync::Arc;

use serde_json::json;

use super::{
    Brain, Failure,
    order::{Done, Order},
};
use crate::{
    domain::{
        Invalid,
        action::{Action, Footprint},
        execution::Execution,
        note::{path::NotePath, repeat::IdempotencyKey, write::Write},
    },
    ports::tool_source::NotePreview,
};

impl Brain {
    pub(super) async fn write(&self, action: &Action, write: Write) -> Result<Execution, Failure> {
        let is_capture = matches!(write, Write::Capture(_));
        let Done { written, touched } = self.writer.write(self.order(action, write)).await?;
        let connection = action.caller.connection();
        let result = match is_capture {
            false => json!(written),
            true => json!({
                "path": written.path,
                "classification": written.classification,
                "principal": connection.principal,
                "zone": connection.zone,
            }),
        };
        Ok(Execution::ok(result).touching(touched))
    }

    /// What cannot be told now is left to the writer, which makes every check again.
    pub(super) async fn assess_write(
        &self,
        action: &Action,
        mut write: Write,
    ) -> Result<Footprint, Invalid> {
        self.respell(&action.caller, write.subject()).await.ok();
        let (order, mut desk) = (self.order(action, write), self.desk());
        let rehearsal = async {
            order.write.screen(&order.caller, &self.parts.policy)?;
            match desk.repeated(&order).await? {
                Some(written) => Ok(written),
                None => Ok(desk.plan(&order, Vec::new()).await?.written),
            }
        };
        match rehearsal.await {
            Ok(written) => Ok(Footprint::writing(written.classification)),
            Err(Failure::Denied(denial)) => denial.footprint(),
            Err(_) => Ok(Footprint::default()),
        }
    }

    pub(super) async fn preview_write(
        &self,
        action: &Action,
        mut write: Write,
    ) -> Result<Vec<NotePreview>, Failure> {
        self.respell(&action.caller, write.subject()).await?;
        let mut desk = self.desk();
        desk.take(&self.order(action, write)).await?;
        let texts = |path: &NotePath| {
            let [before, after] =
                [&desk.found, &desk.scene].map(|scene| scene.text(path).map(str::to_owned));
            (path.clone(), before, after)
        };
        Ok(desk.changed().map(texts).collect())
    }

    fn order(&self, action: &Action, write: Write) -> Order {
        let key = IdempotencyKey::of(action, &self.parts.key);
        Order { caller: action.caller.clone(), write: Arc::new(write), key }
    }
}
