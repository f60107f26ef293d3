//! The tools with which an agent follows its own held calls.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::tenant::Tenant;
use crate::{
    domain::{
        Invalid,
        action::{Action, Footprint},
        caller::Caller,
        execution::Execution,
        id::ApprovalId,
        policy::Policy,
        tool::{Source, Tool},
    },
    ports::{Unavailable, exchange::Exchange, journal::Cleared, tool_source::ToolSource},
};

/// It is never run as itself: see [`super::errand`].
pub const RUN: &str = "held_run";
const MAX_LISTED: u32 = 200;

pub fn tools(policy: &Policy) -> Result<Vec<Tool>, Invalid> {
    Tool::built_in(&Source::Held, include_str!("tools.json"), policy)
}

pub fn named_in(action: &Action) -> Result<ApprovalId, Invalid> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Run {
        approval_request_id: ApprovalId,
    }
    action.arguments.parse().map(|run: Run| run.approval_request_id)
}

pub struct Held<'a>(pub &'a Tenant);

impl Held<'_> {
    /// Without the arguments: the connection's zone may have been lowered since it sent them.
    async fn list(&self, caller: &Caller) -> Result<Execution, Unavailable> {
        let (approvals, now) = (&self.0.records.approvals, self.0.records.clock.now());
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
impl ToolSource for Held<'_> {
    async fn assess(&self, _: &Action) -> Result<Footprint, Invalid> {
        Ok(Footprint::default())
    }

    async fn run(&self, cleared: Cleared, _: &Exchange) -> Execution {
        let listed = self.list(&cleared.action().caller).await;
        listed.unwrap_or_else(|cause| {
            tracing::warn!(%cause, "cannot read the held calls");
            Execution::failed("the held calls cannot be read now; try again shortly")
        })
    }
}
