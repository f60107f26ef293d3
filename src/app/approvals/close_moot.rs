//! Closing the requests that have become moot, so that no human is asked about what cannot run.

use crate::app::stores::Stores;
use crate::domain::approvals::{
    Approval, ApprovalCloseReason, ApprovalState, Proposal, StandingApproval,
};
use crate::domain::ledger::{ApprovalEntryFields, Event};
use crate::domain::primitives::{
    ApprovalId, ConnectionId, Principal, ProposalId, TenantName, ZoneName,
};
use crate::ports::store::{CallCommit, CallStateChange, Commit, was_first};
use crate::ports::{Result, Unavailable};

/// Stores a request that changed with no human's decision, and records it if that ended it.
pub fn request_update(tenant: &TenantName, request: Option<Approval>) -> CallCommit {
    let mut commit = Commit::empty(tenant);
    let Some(request) = request else { return commit };
    let subject = ApprovalEntryFields::of(&request);
    match request.state {
        ApprovalState::Expired => commit.events.push(Event::ApprovalExpired(subject)),
        ApprovalState::Closed(why) => {
            commit.events.push(Event::ApprovalClosed { subject, why, by: None })
        }
        _ => {}
    }
    commit.with(CallStateChange::Approval(Box::new(request)))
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
        for id in stores.approvals.open_requests(tenant, None, stores.clock.now()).await? {
            close_if_moot(stores, tenant, id, changed_tools).await?;
        }
        for standing in stores.approvals.standing(tenant, None, stores.clock.now()).await? {
            let why = why_moot(
                stores,
                tenant,
                (standing.connection, &standing.zone, &standing.tool),
                changed_tools,
            );
            if let Some(why) = why.await?.filter(|_| !standing.is_withdrawn) {
                let end = standing_end(tenant, standing.withdrawn(None), why, Principal::server());
                was_first(stores.journal.commit(end).await)?;
            }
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
    let why =
        why_moot(stores, tenant, (request.connection, &request.zone, &request.tool), changed_tools);
    let Some(why) = why.await? else { return Ok(Some(request)) };
    was_first(stores.journal.commit(request_update(tenant, Some(request.closed(why)))).await)?;
    stores.approvals.approval(tenant, id).await
}

async fn why_moot(
    stores: &Stores,
    tenant: &TenantName,
    (connection, zone, tool): (ConnectionId, &ZoneName, &String),
    changed_tools: &[String],
) -> Result<Option<ApprovalCloseReason>> {
    let snapshot = stores.identity.by_id(tenant, connection).await?;
    let why =
        snapshot.and_then(|now| ApprovalCloseReason::of_connection(&now, zone, stores.clock.now()));
    Ok(why.or(changed_tools.contains(tool).then_some(ApprovalCloseReason::ToolChanged)))
}

pub fn standing_end(
    tenant: &TenantName,
    withdrawn: StandingApproval,
    why: ApprovalCloseReason,
    by: Principal,
) -> CallCommit {
    let ended =
        Event::StandingEnded { subject: ApprovalEntryFields::of_standing(&withdrawn), why, by };
    Commit::of(tenant, ended).with(CallStateChange::WithdrawStanding(Box::new(withdrawn)))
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
                .commit(Commit::empty(tenant).with(CallStateChange::Proposal(Box::new(revised))))
                .await,
        )?;
    }
    Ok(())
}
