//! A workflow as its agent sees it: its own claims, and beside them what the server knows.

use serde_json::{Value, json};

use super::tools::GuardianTools;
use crate::domain::approvals::{
    Approval, ApprovalState, Evidence, Proposal, ProposalStage, Workflow,
};
use crate::domain::ledger::ParsedLedgerLine;
use crate::domain::primitives::CallId;
use crate::domain::tools::Outcome;
use crate::ports::Result;

impl GuardianTools<'_> {
    pub(super) async fn report(&self, workflow: &Workflow, with_proofs: bool) -> Result<Value> {
        let (stores, tenant) = (&self.0.stores, &self.0.settings.name);
        let mut evidence = workflow.evidence.clone();
        let (mut actions, mut decisions, mut executions) = (Vec::new(), Vec::new(), Vec::new());
        for id in &workflow.proposals {
            let Some(proposal) = stores.approvals.proposal(tenant, *id).await? else { continue };
            let (requests, runs) = self.requests_and_runs(&proposal).await?;
            actions.push(self.described(&proposal, requests.last()));
            for request in &requests {
                for decided in &request.decisions {
                    // A request shows the claims of one proposal only.
                    let is_shown = request.proposal == Some(*id);
                    let seen = decided
                        .claims_seen
                        .map(|seen| if is_shown { seen.saturating_sub(1) } else { 0 });
                    let decision = json!({
                        "actionId": id,
                        "decision": decided.choice,
                        "by": decided.by,
                        "time": decided.at,
                        "evidenceSeen": seen,
                    "message": decided.message,
                    });
                    decisions.push(self.proved(decision, request.held_call, with_proofs).await?);
                }
            }
            for call in runs {
                let outcome = self.outcome(call).await?;
                evidence
                    .extend(outcome.map(|outcome| Evidence::of_run(&proposal.tool, call, outcome)));
                executions.push(
                    self.proved(json!({ "actionId": id, "outcome": outcome }), call, with_proofs)
                        .await?,
                );
            }
        }
        Ok(json!({
            "workflowId": workflow.id,
            "intent": workflow.intent,
            "scenario": workflow.scenario,
            "startedAt": workflow.started_at,
            "evidence": evidence,
            "actions": actions,
            "decisions": decisions,
            "executions": executions,
        }))
    }

    /// The proposal's requests, if it needed a human, and the calls that ran it.
    async fn requests_and_runs(&self, proposal: &Proposal) -> Result<(Vec<Approval>, Vec<CallId>)> {
        Ok(match proposal.stage {
            ProposalStage::Ready(_) | ProposalStage::Void => (Vec::new(), Vec::new()),
            ProposalStage::Ran(call) => (Vec::new(), vec![call]),
            ProposalStage::Held(id) => {
                let requests = self.0.request_and_successors(id).await?;
                let runs = requests.iter().flat_map(|request| request.runs.clone()).collect();
                (requests, runs)
            }
        })
    }

    fn described(&self, proposal: &Proposal, approval: Option<&Approval>) -> Value {
        let state = match (approval, proposal.stage_at(self.0.stores.clock.now())) {
            (Some(approval), _) => approval.state_at(self.0.stores.clock.now()).to_string(),
            (None, ProposalStage::Ready(_)) => "ready".to_owned(),
            (None, ProposalStage::Void) => ApprovalState::Expired.to_string(),
            (None, _) => ApprovalState::Spent.to_string(),
        };
        json!({
            "actionId": proposal.id,
            "capability": proposal.tool,
            "summary": proposal.summary,
            "consequence": proposal.consequence,
            "state": state,
            "approvalRequestId": approval.map(|approval| approval.id),
        })
    }

    async fn outcome(&self, call: CallId) -> Result<Option<Outcome>> {
        let rows = self.0.stores.ledger.about(&self.0.settings.name, &call.to_string()).await?;
        Ok(rows.iter().find_map(|row| ParsedLedgerLine::read(&row.line)?.outcome))
    }

    /// `item` with the id of the receipt of `call`, and with the receipt itself if that is wanted.
    async fn proved(&self, mut item: Value, call: CallId, with_proofs: bool) -> Result<Value> {
        let mut members = vec![("receiptId".to_owned(), json!(call))];
        if with_proofs {
            let receipt =
                self.0.stores.receipts.of_call(&self.0.settings.name, call, |_| true).await?;
            members.extend(receipt.map(|receipt| ("receipt".to_owned(), json!(receipt))));
        }
        if let Value::Object(item) = &mut item {
            item.extend(members);
        }
        Ok(item)
    }
}
