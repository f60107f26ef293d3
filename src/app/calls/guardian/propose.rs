use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::tools::{GuardianTools, UncommittedToolResult};
use crate::app::calls::approval_requests::CallApprovalContext;
use crate::app::calls::decision_input::{CallResolveError, ResolvedCall};
use crate::domain::approvals::{
    ApprovalPolicy, Consequence, HeldCall, KIB_PER_WEIGHT, Proposal, ProposalStage, action_digest,
};
use crate::domain::decision::ApprovalMatch;
use crate::domain::ledger::CallMetadata;
use crate::domain::primitives::{CallId, Invalid, ProposalId};
use crate::domain::tools::{
    Action, Arguments, CallTarget, Door, Refusal, ToolExecutionResult, Verdict,
};
use crate::ports::store::{CallStateChange, Commit};

#[derive(Deserialize)]
struct ProposeArguments {
    capability: String,
    summary: String,
    consequence: Consequence,
}

impl GuardianTools<'_> {
    pub(super) async fn propose(
        &self,
        outer: &Action,
    ) -> Result<UncommittedToolResult, CallResolveError> {
        let (tenant, stores) = (self.0, &self.0.stores);
        let ProposeArguments { capability, summary, consequence } = outer.arguments.parse()?;
        let id = ProposalId::new(stores.clock.now(), rand::random());
        let workflow = self.workflow(outer).await?.with_proposal(&outer.caller, id)?;
        let ResolvedCall { input, approval_context, .. } = self.inner(outer, &capability).await?;
        let input = input.with_consequence(consequence);

        let mut commit = Commit::empty(outer.caller.tenant());
        let ready =
            ProposalStage::Ready(HeldCall::of(approval_context.target.clone(), input.action()));
        let (stage, hold) = match input.as_proposal()? {
            None => (ready, None),
            Some(needs_approval) => {
                let call = CallId::new(stores.clock.now(), rand::random());
                let result = tenant
                    .match_approval(
                        needs_approval,
                        call,
                        CallApprovalContext { proposal: Some(id), ..approval_context },
                    )
                    .await?;
                match &result.matched {
                    ApprovalMatch::Refused(refusal, _) => return Err(refusal.clone().into()),
                    // It is decided again when it is executed, and only then counted.
                    ApprovalMatch::Standing(_) => (ready, None),
                    ApprovalMatch::Granted(_, approval) => (ProposalStage::Held(*approval), None),
                    ApprovalMatch::Pending(request) | ApprovalMatch::Create(request) => {
                        let policy_hash = tenant.settings.policy_hash;
                        let metadata = CallMetadata { call, door: Door::Mcp, policy_hash };
                        commit = tenant.held_commit(&result, metadata, &input);
                        (ProposalStage::Held(request.id), Some(tenant.hold(request, &result)))
                    }
                }
            }
        };
        let (now, ApprovalPolicy { ttl, max_pending, .. }) =
            (stores.clock.now(), tenant.settings.approvals);
        let (connection, is_ready) =
            (outer.caller.connection().id, matches!(stage, ProposalStage::Ready(_)));
        if is_ready && stores.approvals.ready_weight(connection, now).await? >= max_pending {
            let why = format!(
                "this connection is at the limit pending_approvals ({max_pending}), where each \
                 {KIB_PER_WEIGHT} KiB of a payload counts as one more action; \
                 execute the actions that are ready, or let them expire"
            );
            return Err(Refusal::new(Verdict::RateLimited, why).into());
        }
        let expires_at = is_ready.then(|| now.plus(ttl));
        let digest = action_digest(&stores.key, input.action());
        let result = match hold {
            Some(hold) => json!({
                "actionId": id,
                "actionDigest": digest,
                "state": "pending",
                "approvalRequestId": hold.approval_request_id,
                "expiresAt": hold.expires_at,
                "url": hold.url,
            }),
            None => {
                json!({ "actionId": id, "actionDigest": digest, "state": "ready", "expiresAt": expires_at })
            }
        };
        let proposal = Proposal {
            id,
            revision: 0,
            workflow: workflow.id,
            tool: capability,
            summary,
            consequence,
            stage,
            expires_at,
        };
        let commit = commit.with(CallStateChange::Workflow(Box::new(workflow))).with(
            CallStateChange::Proposed {
                proposal: Box::new(proposal),
                connection,
                max_ready: max_pending,
                now,
            },
        );
        Ok((ToolExecutionResult::ok(result), Some(commit)))
    }

    async fn inner(
        &self,
        outer: &Action,
        capability: &str,
    ) -> Result<ResolvedCall, CallResolveError> {
        // Taken from the arguments as they were sent, so that its numbers keep their spelling.
        let payload = outer.arguments.json().get("payload").cloned().unwrap_or_default();
        let target = CallTarget::Tool(capability.to_owned());
        let inner =
            ResolvedCall::direct(self.0, &outer.caller, &target, Arc::new(Arguments::new(payload)))
                .await?;
        let acts = |inner: &ResolvedCall| inner.input.action().tool.source.acts();
        Ok(inner.filter(acts).ok_or_else(|| {
            Invalid::new("`capability` must name a brain or upstream tool from tools/list")
        })?)
    }
}
