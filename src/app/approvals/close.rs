//! Closing the requests that have become moot, so that no human is asked about what cannot run.

use crate::app::stores::Stores;
use crate::domain::approvals::{Approval, ApprovalState, CloseReason, Proposal};
use crate::domain::ledger::{ApprovalSubject, Event};
use crate::domain::primitives::{ApprovalId, ProposalId, TenantName};
use crate::ports::store::{CallChange, CallCommit, Commit, was_first};
use crate::ports::{Result, Unavailable};

/// Stores a request that changed with no human's decision, and records it if that ended it.
pub fn request_update(tenant: &TenantName, request: Option<Approval>) -> CallCommit {
    let mut commit = Commit::empty(tenant);
    let Some(request) = request else { return commit };
    let subject = ApprovalSubject::of(&request);
    match request.state {
        ApprovalState::Expired => commit.events.push(Event::ApprovalExpired(subject)),
        ApprovalState::Closed(why) => commit.events.push(Event::ApprovalClosed { subject, why }),
        _ => {}
    }
    commit.with(CallChange::Approval(Box::new(request)))
}

/// Reads a request, and first closes it if its connection can no longer run it.
pub async fn current_request(
    stores: &Stores,
    tenant: &TenantName,
    id: ApprovalId,
) -> Result<Option<Approval>> {
    close_if_moot(stores, tenant, id, &[]).await
}

/// To follow a change of authority, which stands even if this fails: [`current_request`] then makes up for it.
pub async fn close_moot_requests(stores: &Stores, tenant: &TenantName, changed_tools: &[String]) {
    let closed = async {
        for id in stores.approvals.open_requests(tenant, stores.clock.now()).await? {
            close_if_moot(stores, tenant, id, changed_tools).await?;
        }
        for (connection, id) in stores.approvals.ready_proposals(tenant).await? {
            let snapshot = stores.identity.by_id(tenant, connection).await?;
            if snapshot.is_some_and(|snapshot| !snapshot.is_live(stores.clock.now())) {
                revise_proposal(stores, tenant, id, Proposal::voided).await?;
            }
        }
        Ok::<_, Unavailable>(())
    };
    if let Err(cause) = closed.await {
        tracing::warn!(%tenant, %cause, "requests that can no longer run were not all closed");
    }
}

async fn close_if_moot(
    stores: &Stores,
    tenant: &TenantName,
    id: ApprovalId,
    changed_tools: &[String],
) -> Result<Option<Approval>> {
    let Some(request) = stores.approvals.approval(tenant, id).await? else { return Ok(None) };
    let now = stores.clock.now();
    if !request.state_at(now).is_open() {
        return Ok(Some(request));
    }
    let snapshot = stores.identity.by_id(tenant, request.connection).await?;
    let why = snapshot.and_then(|snapshot| request.why_moot(&snapshot, now));
    let why = why.or(changed_tools.contains(&request.tool).then_some(CloseReason::ToolChanged));
    let Some(why) = why else { return Ok(Some(request)) };
    was_first(stores.journal.commit(request_update(tenant, Some(request.closed(why)))).await)?;
    stores.approvals.approval(tenant, id).await
}

pub async fn revise_proposal(
    stores: &Stores,
    tenant: &TenantName,
    id: ProposalId,
    revise: impl FnOnce(Proposal) -> Option<Proposal>,
) -> Result<()> {
    if let Some(revised) = stores.approvals.proposal(tenant, id).await?.and_then(revise) {
        was_first(
            stores
                .journal
                .commit(Commit::empty(tenant).with(CallChange::Proposal(Box::new(revised))))
                .await,
        )?;
    }
    Ok(())
}
