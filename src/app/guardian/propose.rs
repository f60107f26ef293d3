use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::{Guardian, Plan};
use crate::{
    app::{
        errand::{Errand, Obstacle},
        holding::Warrant,
    },
    domain::{
        Invalid,
        action::{Action, Arguments, Door, Target},
        approval::{ApprovalPolicy, HeldCall, action_digest},
        decision::Hearing,
        id::{CallId, ProposalId},
        ledger::entry::Attempt,
        verdict::{Refusal, Verdict},
        workflow::{Consequence, KIB_PER_WEIGHT, Proposal, Stage},
    },
    ports::journal::{Change, Commit},
};

#[derive(Deserialize)]
struct Propose {
    capability: String,
    summary: String,
    consequence: Consequence,
}

impl Guardian<'_> {
    pub(super) async fn propose(&self, outer: &Action) -> Result<Plan, Obstacle> {
        let (tenant, records) = (self.0, &self.0.records);
        let Propose { capability, summary, consequence } = outer.arguments.parse()?;
        let id = ProposalId::new(records.clock.now(), rand::random());
        let workflow = self.workflow(outer).await?.with_proposal(&outer.caller, id)?;
        let Errand { case, warrant, .. } = self.inner(outer, &capability).await?;
        let case = consequence.applied_to(case);

        let mut commit = Commit::empty(outer.caller.tenant());
        let (stage, hold) = match case.as_proposal()? {
            None => (Stage::Ready(HeldCall::of(warrant.target, case.action())), None),
            Some(petition) => {
                let call = CallId::new(records.clock.now(), rand::random());
                let heard =
                    tenant.hear(petition, call, Warrant { proposal: Some(id), ..warrant }).await?;
                match &heard.hearing {
                    Hearing::Refuse(refusal, _) => return Err(refusal.clone().into()),
                    Hearing::Permit(_, approval) => (Stage::Held(*approval), None),
                    Hearing::Wait(request) | Hearing::Ask(request) => {
                        let attempt = Attempt::new(
                            call,
                            &case,
                            Door::Mcp,
                            tenant.parts.policy_hash,
                            &records.key,
                        );
                        commit = tenant.holding(&heard, attempt);
                        (Stage::Held(request.id), Some(tenant.hold(request)))
                    }
                }
            }
        };
        let (now, ApprovalPolicy { ttl, max_pending, .. }) =
            (records.clock.now(), tenant.parts.approvals);
        let (connection, is_ready) =
            (outer.caller.connection().id, matches!(stage, Stage::Ready(_)));
        if is_ready && records.approvals.ready_weight(connection, now).await? >= max_pending {
            let why = format!(
                "this connection is at the limit pending_approvals ({max_pending}), where each \
                 {KIB_PER_WEIGHT} KiB of a payload counts as one more action; \
                 execute the actions that are ready, or let them expire"
            );
            return Err(Refusal::new(Verdict::RateLimited, why).into());
        }
        let expires_at = is_ready.then(|| now.plus(ttl));
        let digest = action_digest(&records.key, case.action());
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
        let commit = commit.with(Change::Workflow(Box::new(workflow))).with(Change::Proposed {
            proposal: Box::new(proposal),
            connection,
            max_ready: max_pending,
            now,
        });
        Ok((result, Some(commit)))
    }

    async fn inner(&self, outer: &Action, capability: &str) -> Result<Errand, Obstacle> {
        // Taken from the arguments as they were sent, so that its numbers keep their spelling.
        let payload = outer.arguments.json().get("payload").cloned().unwrap_or_default();
        let target = Target::Tool(capability.to_owned());
        let inner =
            Errand::direct(self.0, &outer.caller, &target, Arc::new(Arguments::new(payload)))
                .await?;
        let acts = |inner: &Errand| inner.case.action().tool.source.acts();
        Ok(inner.filter(acts).ok_or_else(|| {
            Invalid::new("`capability` must name a brain or upstream tool from tools/list")
        })?)
    }
}
