use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::tenants::Tenant;
use crate::domain::identity::Caller;
use crate::domain::primitives::{ApprovalId, Invalid};
use crate::domain::tools::policy::Policy;
use crate::domain::tools::{Action, Tool, ToolExecutionResult, ToolSourceId};
use crate::ports::Result;
use crate::ports::store::CommittedPermit;
use crate::ports::tools::{CallContext, ToolSource};

/// It is never run as itself: see `calls/resolve_action.rs`.
pub const RUN: &str = "held_run";
const MAX_READ: u32 = 200;
const MAX_ENDED: usize = 10;

pub fn tools(policy: &Policy) -> Result<Vec<Tool>, Invalid> {
    Tool::built_in(&ToolSourceId::Held, include_str!("tools.json"), policy)
}

pub fn named_in(action: &Action) -> Result<ApprovalId, Invalid> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Run {
        approval_request_id: ApprovalId,
    }
    action.arguments.parse().map(|run: Run| run.approval_request_id)
}

pub struct HeldCallTools<'a>(pub &'a Tenant);

impl HeldCallTools<'_> {
    /// Without the arguments: the connection's zone may have been lowered since it sent them.
    async fn list(&self, caller: &Caller) -> Result<ToolExecutionResult> {
        let (approvals, now) = (&self.0.stores.approvals, self.0.stores.clock.now());
        let (connection, policy) = (caller.connection().id, &self.0.settings.approvals);
        let standing = approvals.standing(caller.tenant(), Some(connection), now).await?;
        let (mut open, mut ended) = (Vec::new(), Vec::new());
        for id in approvals.requests_by(connection, MAX_READ).await? {
            let Some(request) = approvals.approval(caller.tenant(), id).await? else { continue };
            let state = request.state_at(now);
            let mut item = json!({
                "approvalRequestId": request.id,
                "actionDigest": request.action_digest,
                "tool": request.tool,
                "state": state.to_string(),
                "requestedAt": request.requested_at,
                "expiresAt": request.expires_at,
                "url": self.0.page_of(&request),
            });
            let of_withdrawal =
                standing.iter().find(|it| it.id == id).and_then(|it| it.message.as_ref());
            if let (Value::Object(item), Some(message)) =
                (&mut item, of_withdrawal.or(request.message()))
            {
                item.insert("message".into(), json!(message));
            }
            if state.is_open() { open.push(item) } else { ended.push(item) }
        }
        open.extend(ended.into_iter().take(MAX_ENDED));

        let standing = standing.iter().filter(|it| it.is_live(policy, now)).map(|it| {
        json!({"tool": it.tool, "same": it.same, "callsLeft": it.calls_left(), "endsAt": it.ends_at})
    });
        Ok(ToolExecutionResult::ok(json!({ "held": open, "standing": Vec::from_iter(standing) })))
    }
}

#[async_trait]
impl ToolSource for HeldCallTools<'_> {
    async fn run(&self, committed: CommittedPermit, _: &CallContext) -> ToolExecutionResult {
        let listed = self.list(&committed.action().caller).await;
        listed.unwrap_or_else(|cause| {
            tracing::warn!(%cause, "cannot read the held calls");
            ToolExecutionResult::failed("the held calls cannot be read now; try again shortly")
        })
    }
}
