//! From a request to the input of its decision.

use std::sync::Arc;

use super::approval_requests::CallApprovalContext;
use crate::app::tenants::Tenant;
use crate::domain::approvals::Proposal;
use crate::domain::decision::PolicyInput;
use crate::domain::identity::Caller;
use crate::domain::primitives::Invalid;
use crate::domain::tools::{Action, Arguments, CallTarget, Refusal, Verdict};
use crate::ports::Unavailable;

pub struct ResolvedCall {
    pub input: PolicyInput,
    pub approval_context: CallApprovalContext,
    /// The proposal that this would run, if no approval stands for it yet.
    pub proposal: Option<Proposal>,
}

/// Why a request cannot get to its inner action, or a `guardian_*` tool cannot do its work.
#[derive(Debug, thiserror::Error)]
pub enum CallResolveError {
    #[error("{}", .0.why)]
    Refused(Refusal),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl From<Refusal> for CallResolveError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Invalid> for CallResolveError {
    fn from(Invalid(why): Invalid) -> Self {
        Refusal::new(Verdict::InvalidArguments, why).into()
    }
}

impl ResolvedCall {
    /// `None` if there is no such target.
    pub async fn direct(
        tenant: &Tenant,
        caller: &Arc<Caller>,
        target: &CallTarget,
        arguments: Arc<Arguments>,
    ) -> Result<Option<Self>, Unavailable> {
        let Some(tool) = tenant.resolve(caller, target).await? else { return Ok(None) };
        if let Some(input) = PolicyInput::if_refused_outright(caller, &tool, &arguments) {
            return Ok(Some(Self {
                input,
                approval_context: CallApprovalContext::direct(target.clone()),
                proposal: None,
            }));
        }
        let action = Action {
            is_completion: target.is_completion(),
            ..Action::new(caller.clone(), tool, arguments)
        };
        let input = tenant.policy_input(action).await?;
        let (input, approval_context) = tenant.apply_open_request(input, target.clone()).await?;
        Ok(Some(Self { input, approval_context, proposal: None }))
    }
}
