//! A write is planned to assess it or to show it, and planned afresh by the writer to carry it out.

use std::sync::Arc;

use serde_json::json;

use super::{
    Brain, Failure, off_runtime,
    order::{Done, Order},
};
use crate::{
    domain::{
        Invalid,
        action::{Action, Footprint},
        decision::Permit,
        execution::Execution,
        note::{change::ChangeDigest, path::NotePath, repeat::IdempotencyKey, write::Write},
        room::Crowded,
    },
    ports::tool_source::Preview,
};

impl Brain {
    pub(super) async fn write(&self, permit: &Permit, write: Write) -> Result<Execution, Failure> {
        let (action, is_capture) = (permit.action(), matches!(write, Write::Capture(_)));
        let order = Order {
            approved: permit.spends().and_then(|approval| approval.change),
            planned_path: permit.notes().first().map(|(path, _)| path.clone()),
            ..self.order(action, write)
        };
        let Done { written, touched } = self.writer.write(order).await?;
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
        // A capture reads no note.
        let _turn = match &write {
            Write::Capture(_) => None,
            _ => match self.turns.take(&action.caller).await {
                Ok(turn) => Some(turn),
                Err(Crowded) => return Ok(Footprint::default()),
            },
        };
        self.respell(&action.caller, write.subject()).await.ok();
        let (order, mut desk) = (self.order(action, write), self.desk());
        let rehearsal = async {
            order.write.screen(&order.caller, &self.parts.policy())?;
            if let Some(written) = desk.repeated(&order).await? {
                return Ok(Footprint::writing(written.classification));
            }
            let plan = desk.plan(&order).await?;
            Ok(Footprint {
                notes: plan.touched(),
                ..Footprint::writing(plan.written.classification)
            })
        };
        match rehearsal.await {
            Ok(footprint) => Ok(footprint),
            Err(Failure::Denied(denial)) => denial.footprint(),
            Err(_) => Ok(Footprint::default()),
        }
    }

    pub(super) async fn preview_write(
        &self,
        action: &Action,
        mut write: Write,
    ) -> Result<Preview, Failure> {
        let _turn = self.turns.take(&action.caller).await?;
        self.respell(&action.caller, write.subject()).await?;
        let (order, mut desk) = (self.order(action, write), self.desk());
        desk.take(&order).await?;
        let preview = off_runtime(move || {
            let texts = |path: &NotePath| {
                let [before, after] =
                    [&desk.found, &desk.scene].map(|scene| scene.text(path).map(str::to_owned));
                (path.clone(), before, after)
            };
            let change = ChangeDigest::of(&desk.parts.key, &order.write, &desk.found, &desk.scene);
            Preview { notes: desk.changed().map(texts).collect(), change }
        });
        Ok(preview.await?)
    }

    fn order(&self, action: &Action, write: Write) -> Order {
        let key = IdempotencyKey::of(action, &self.parts.key);
        Order {
            caller: action.caller.clone(),
            write: Arc::new(write),
            key,
            approved: None,
            planned_path: None,
        }
    }
}
