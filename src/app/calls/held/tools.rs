use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use crate::app::tenants::Tenant;
use crate::domain::identity::Caller;
use crate::domain::primitives::{ApprovalId, Invalid};
use crate::domain::tools::policy::Policy;
use crate::domain::tools::{Action, Execution, SourceId, Tool};
use crate::ports::Unavailable;
use crate::ports::store::CommittedPermit;
use crate::ports::tools::{CallContext, ToolSource};

/// It is never run as itself: see `calls/resolve.rs`.
pub const RUN: &str = "held_run";
const MAX_LISTED: u32 = 200;

pub fn tools(policy: &Policy) -> Result<Vec<Tool>, Invalid> {
    Tool::built_in(&SourceId::Held, include_str!("tools.json"), policy)
}

pub fn named_in(action: &Action) -> Result<ApprovalId, Invalid> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Run {
        approval_request_id: ApprovalId,
    }
    action.arguments.parse().map(|run: Run| run.approval_request_id)
}

pub struct HeldTools<'a>(pub &'a Tenant);

impl HeldTools<'_> {
    /// Without the arguments: the connection's zone may have been lowered since it sent them.
    async fn list(&self, caller: &Caller) -> Result<Execution, Unavailable> {
        let (approvals, now) = (&self.0.stores.approvals, self.0.stores.clock.now());
        let mut held = Vec::new();
        for id in approvals.requests_by(caller.connection().id, MAX_LISTED).await? {
            let Some(request) = approvals.approval(caller.tenant(), id).await? else { continue };
            held.push(json!({
                "approvalRequestId": request.id,
                "actionDigest": request.action_digest,
                "tool": request.tool,
                "state": request.state_at(now).to_string(),
                "requestedAt": request.requested_at,
                "expiresAt": request.expires_at,
                "url": self.0.hold(&request).url,
            }));
        }
        Ok(Execution::ok(json!({ "held": held })))
    }
}

#[async_trait]
impl ToolSource for HeldTools<'_> {
    async fn run(&self, committed: CommittedPermit, _: &CallContext) -> Execution {
        let listed = self.list(&committed.action().caller).await;
        listed.unwrap_or_else(|cause| {
            tracing::warn!(%cause, "cannot read the held calls");
            Execution::failed("the held calls cannot be read now; try again shortly")
        })
    }
}
