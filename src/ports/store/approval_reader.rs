use std::collections::HashMap;

use async_trait::async_trait;

use crate::domain::approvals::{Approval, Proposal, StandingApproval, Workflow};
use crate::domain::primitives::{
    ApprovalId, ConnectionId, Digest, Principal, ProposalId, TenantName, Time, WorkflowId,
};
use crate::ports::unavailable::Result;

/// Reads approvals and workflows. They change only through the journal.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait ApprovalReader: Send + Sync {
    async fn approval(&self, tenant: &TenantName, id: ApprovalId) -> Result<Option<Approval>>;

    /// The request that holds this action's place: the latest, unless it was spent, closed or stored
    /// as lapsed. No other can be stored for the action meanwhile. With it come the denials that
    /// hold the places of `equivalent` actions.
    async fn requests_for(
        &self,
        tenant: &TenantName,
        action: &Digest,
        equivalent: &Digest,
    ) -> Result<Vec<Approval>>;

    async fn count_pending(&self, connection: ConnectionId, now: Time) -> Result<u32>;

    /// Of the whole tenant, or of one person's connections.
    async fn count_all_pending(
        &self,
        tenant: &TenantName,
        person: Option<Principal>,
        now: Time,
    ) -> Result<u32>;

    /// The same for each tenant that has any.
    async fn pending_by_tenant(&self, now: Time) -> Result<HashMap<TenantName, u32>>;

    /// A tenant's pending and approved requests, or one person's, the soonest to expire first. Their
    /// arguments may be large, so they are to be read one at a time.
    async fn open_requests(
        &self,
        tenant: &TenantName,
        person: Option<Principal>,
        now: Time,
    ) -> Result<Vec<ApprovalId>>;

    /// A connection's requests in any state, newest first.
    async fn requests_by(&self, connection: ConnectionId, limit: u32) -> Result<Vec<ApprovalId>>;

    /// The latest of a connection's requests that ended in a denial, newest first.
    async fn denials(&self, connection: ConnectionId, limit: u32) -> Result<Vec<Approval>>;

    /// A tenant's standing approvals, or one connection's, whose time is not over, the first to end
    /// first. Some may be used up or withdrawn.
    async fn standing(
        &self,
        tenant: &TenantName,
        connection: Option<ConnectionId>,
        now: Time,
    ) -> Result<Vec<StandingApproval>>;

    /// Some of the requests, in any tenant, whose time is over and that are not yet stored as lapsed. The
    /// latest come first, so that any which cannot be read do not hide the others.
    async fn expiring(&self, now: Time) -> Result<Vec<(TenantName, ApprovalId)>>;

    /// The same for ready proposals.
    async fn expiring_proposals(&self, now: Time) -> Result<Vec<(TenantName, ProposalId)>>;

    /// The sum of [`Proposal::weight`] over a connection's proposals.
    async fn ready_weight(&self, connection: ConnectionId, now: Time) -> Result<u32>;

    /// A tenant's ready proposals, each with its connection.
    async fn ready_proposals(&self, tenant: &TenantName)
    -> Result<Vec<(ConnectionId, ProposalId)>>;

    async fn workflow(&self, tenant: &TenantName, id: WorkflowId) -> Result<Option<Workflow>>;

    async fn proposal(&self, tenant: &TenantName, id: ProposalId) -> Result<Option<Proposal>>;
}

/// The request with this id, and then each that took its place.
pub async fn request_and_successors(
    approvals: &dyn ApprovalReader,
    tenant: &TenantName,
    id: ApprovalId,
) -> Result<Vec<Approval>> {
    let (mut requests, mut next) = (Vec::new(), Some(id));
    while let Some(id) = next {
        let found = approvals.approval(tenant, id).await?;
        next = found.as_ref().and_then(|request| request.replaced_by);
        requests.extend(found);
    }
    Ok(requests)
}
