//! Closing the requests that have become moot, so that no human is asked about what cannot run.

use super::records::Records;
use crate::{
    domain::{
        approval::{Approval, Closing, State},
        id::{ApprovalId, ProposalId},
        ledger::entry::{ApprovalSubject, Event},
        name::TenantName,
        workflow::Proposal,
    },
    ports::{
        Unavailable,
        journal::{Change, Commit},
    },
};

/// Stores a request that changed with no human's decision, and records it if that ended it.
pub fn storing(tenant: &TenantName, request: Option<Approval>) -> Commit {
    let mut commit = Commit::empty(tenant);
    let Some(request) = request else { return commit };
    let subject = ApprovalSubject::of(&request);
    match request.state {
        State::Expired => commit.events.push(Event::ApprovalExpired(subject)),
        State::Closed(why) => commit.events.push(Event::ApprovalClosed { subject, why }),
        _ => {}
    }
    commit.with(Change::Approval(Box::new(request)))
}

/// Reads a request, and first closes it if its connection can no longer run it.
pub async fn current(
    records: &Records,
    tenant: &TenantName,
    id: ApprovalId,
) -> Result<Option<Approval>, Unavailable> {
    close_if_moot(records, tenant, id, &[]).await
}

/// To follow a change of authority, which stands even if this fails: [`current`] then makes up for it.
pub async fn close_moot_requests(records: &Records, tenant: &TenantName, changed_tools: &[String]) {
    let closed = async {
        for id in records.approvals.open_requests(tenant, records.clock.now()).await? {
            close_if_moot(records, tenant, id, changed_tools).await?;
        }
        for (connection, id) in records.approvals.ready_proposals(tenant).await? {
            let authority = records.authority.by_id(tenant, connection).await?;
            if authority.is_some_and(|authority| !authority.is_live(records.clock.now())) {
                revise_proposal(records, tenant, id, Proposal::voided).await?;
            }
        }
        Ok::<_, Unavailable>(())
    };
    if let Err(cause) = closed.await {
        tracing::warn!(%tenant, %cause, "requests that can no longer run were not all closed");
    }
}

async fn close_if_moot(
    records: &Records,
    tenant: &TenantName,
    id: ApprovalId,
    changed_tools: &[String],
) -> Result<Option<Approval>, Unavailable> {
    let Some(request) = records.approvals.approval(tenant, id).await? else { return Ok(None) };
    let now = records.clock.now();
    if !request.state_at(now).is_open() {
        return Ok(Some(request));
    }
    let authority = records.authority.by_id(tenant, request.connection).await?;
    let why = authority.and_then(|authority| request.why_moot(&authority, now));
    let why = why.or(changed_tools.contains(&request.tool).then_some(Closing::ToolChanged));
    let Some(why) = why else { return Ok(Some(request)) };
    records.commit_once(storing(tenant, Some(request.closed(why)))).await?;
    records.approvals.approval(tenant, id).await
}

pub async fn revise_proposal(
    records: &Records,
    tenant: &TenantName,
    id: ProposalId,
    revise: impl FnOnce(Proposal) -> Option<Proposal>,
) -> Result<(), Unavailable> {
    if let Some(revised) = records.approvals.proposal(tenant, id).await?.and_then(revise) {
        records
            .commit_once(Commit::empty(tenant).with(Change::Proposal(Box::new(revised))))
            .await?;
    }
    Ok(())
}
