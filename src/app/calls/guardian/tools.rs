use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use crate::app::calls::decision_input::CallResolveError;
use crate::app::retry::{MAX_ATTEMPTS, retry};
use crate::app::tenants::Tenant;
use crate::domain::approvals::{Proposal, Workflow};
use crate::domain::primitives::{Invalid, ProposalId, WorkflowId};
use crate::domain::tools::policy::Policy;
use crate::domain::tools::{
    Action, Quota, Refusal, Tool, ToolExecutionResult, ToolSourceId, Verdict,
};
use crate::ports::store::{CallCommit, CallStateChange, Commit, CommittedPermit, was_first};
use crate::ports::tools::{CallContext, ToolSource};

const START: &str = "guardian_start_workflow";
const ADD_EVIDENCE: &str = "guardian_add_evidence";
const PROPOSE: &str = "guardian_propose_action";
/// It is never run as itself: see `calls/resolve_action.rs`.
pub const EXECUTE: &str = "guardian_execute_action";
const GET_RECEIPT: &str = "guardian_get_receipt";

const UNREACHABLE: &str =
    "the workflow cannot be reached now, and nothing was changed; try again shortly";

pub fn tools(policy: &Policy) -> Result<Vec<Tool>, Invalid> {
    Tool::built_in(&ToolSourceId::Guardian, include_str!("tools.json"), policy)
}

pub struct GuardianTools<'a>(pub &'a Tenant);

/// A tool's result, and what must be committed before it is given.
pub type UncommittedToolResult = (ToolExecutionResult, Option<CallCommit>);

impl GuardianTools<'_> {
    /// Finds what would stop a call, so that it gets its verdict and nothing of it is stored.
    pub async fn validate(&self, action: &Action) -> Result<(), CallResolveError> {
        match action.tool.name.as_str() {
            START | ADD_EVIDENCE | PROPOSE => self.plan(action).await.map(drop),
            _ => Ok(()),
        }
    }

    pub async fn named_proposal(&self, action: &Action) -> Result<Proposal, CallResolveError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Execute {
            action_id: ProposalId,
        }
        let (workflow, Execute { action_id }) =
            (self.workflow(action).await?, action.arguments.parse()?);
        let found = self.0.stores.approvals.proposal(action.caller.tenant(), action_id).await?;
        let own = found.filter(|proposal| proposal.workflow == workflow.id);
        Ok(own.ok_or_else(|| Invalid::new("this workflow has no such action"))?)
    }

    /// `None` after a conflict.
    async fn attempt(&self, action: &Action) -> Option<ToolExecutionResult> {
        let (result, commit) = match self.plan(action).await {
            Ok((result, Some(commit))) => (result, commit),
            Ok((result, None)) => return Some(result),
            Err(CallResolveError::Refused(refusal)) => {
                return Some(ToolExecutionResult::failed(refusal.why));
            }
            Err(CallResolveError::Unavailable(cause)) => {
                tracing::warn!(%cause, "cannot read a workflow");
                return Some(ToolExecutionResult::failed(UNREACHABLE));
            }
        };
        match was_first(self.0.stores.journal.commit(commit).await) {
            Ok(was_first) => was_first.then_some(result),
            Err(_) => Some(ToolExecutionResult::unknown("The change was not confirmed")),
        }
    }

    async fn plan(&self, action: &Action) -> Result<UncommittedToolResult, CallResolveError> {
        match action.tool.name.as_str() {
            START => self.start(action).await,
            ADD_EVIDENCE => self.add_evidence(action).await,
            PROPOSE => self.propose(action).await,
            name => {
                let workflow = self.workflow(action).await?;
                let report = self.report(&workflow, name == GET_RECEIPT).await?;
                Ok((ToolExecutionResult::ok(report).handing(workflow.hands_over()), None))
            }
        }
    }

    async fn start(&self, action: &Action) -> Result<UncommittedToolResult, CallResolveError> {
        #[derive(Deserialize)]
        struct Start {
            intent: String,
            scenario: Option<String>,
        }
        let Start { intent, scenario } = action.arguments.parse()?;
        let (caller, now) = (&action.caller, self.0.stores.clock.now());
        let quota = Quota::of_workflows(caller, self.0.settings.approvals.workflows_per_day);
        if self.0.stores.identity.quota_used(&quota, now).await? >= quota.limit {
            let why = format!(
                "this connection is at the limit workflows_per_day ({}); try again later",
                quota.limit
            );
            return Err(Refusal::new(Verdict::RateLimited, why).into());
        }
        let workflow =
            Workflow::start(WorkflowId::new(now, rand::random()), caller, intent, scenario, now);
        let result = json!({ "workflowId": workflow.id, "startedAt": now });
        let commit = Commit::empty(caller.tenant()).with(CallStateChange::Use(quota, now));
        Ok((
            ToolExecutionResult::ok(result),
            Some(commit.with(CallStateChange::Workflow(Box::new(workflow)))),
        ))
    }

    async fn add_evidence(
        &self,
        action: &Action,
    ) -> Result<UncommittedToolResult, CallResolveError> {
        let workflow = self
            .workflow(action)
            .await?
            .with_evidence(&action.caller, action.arguments.parse()?)?;
        let result = json!({ "workflowId": workflow.id, "evidenceCount": workflow.evidence.len() });
        Ok((
            ToolExecutionResult::ok(result),
            Some(
                Commit::empty(action.caller.tenant())
                    .with(CallStateChange::Workflow(Box::new(workflow))),
            ),
        ))
    }

    pub async fn workflow(&self, action: &Action) -> Result<Workflow, CallResolveError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Named {
            workflow_id: WorkflowId,
        }
        let Named { workflow_id } = action.arguments.parse()?;
        let found = self.0.stores.approvals.workflow(action.caller.tenant(), workflow_id).await?;
        let open = found.filter(|workflow| workflow.is_open_to(&action.caller));
        Ok(open.ok_or_else(|| {
            Invalid::new("this connection has no such workflow; guardian_start_workflow makes one")
        })?)
    }
}

#[async_trait]
impl ToolSource for GuardianTools<'_> {
    async fn run(&self, committed: CommittedPermit, _: &CallContext) -> ToolExecutionResult {
        let ran = retry(MAX_ATTEMPTS, Option::is_none, || self.attempt(committed.action()));
        ran.await.unwrap_or_else(|| ToolExecutionResult::failed(UNREACHABLE))
    }
}
