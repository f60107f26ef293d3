//! Ending the requests and ready proposals whose time is over, which erases their arguments.

use std::collections::HashSet;

use super::{closing, records::Records};
use crate::{
    domain::{id::ApprovalId, name::TenantName, time::Time, workflow::Proposal},
    ports::Unavailable,
};

/// One that cannot be ended is passed over, so that it keeps no other from expiring.
#[derive(Default)]
pub struct Expiry {
    reported: HashSet<String>,
}

impl Expiry {
    /// Ends some of those that are due by `now`.
    pub async fn step(&mut self, records: &Records, now: Time) -> Result<(), Unavailable> {
        let mut failing = HashSet::new();
        let mut note = |tenant: &TenantName, id: String, ended: Result<(), Unavailable>| {
            let Err(cause) = ended else { return };
            if !self.reported.contains(&id) {
                tracing::error!(%tenant, id, %cause, "a request or proposal cannot be expired");
            }
            failing.insert(id);
        };
        for (tenant, id) in records.approvals.lapsing(now).await? {
            note(&tenant, id.to_string(), expire_request(records, &tenant, id, now).await);
        }
        for (tenant, id) in records.approvals.lapsing_proposals(now).await? {
            let ended =
                closing::revise_proposal(records, &tenant, id, |proposal| proposal.lapsed(now));
            note(&tenant, id.to_string(), ended.await);
        }
        self.reported = failing;
        Ok(())
    }
}

/// Ends every one, due or not, and stops at the first that it cannot end.
pub async fn expire_all(records: &Records) -> Result<(), Unavailable> {
    let end = records.clock.now().plus(std::time::Duration::MAX);
    loop {
        let requests = records.approvals.lapsing(end).await?;
        let proposals = records.approvals.lapsing_proposals(end).await?;
        if requests.is_empty() && proposals.is_empty() {
            return Ok(());
        }
        for (tenant, id) in requests {
            expire_request(records, &tenant, id, end).await?;
        }
        for (tenant, id) in proposals {
            closing::revise_proposal(records, &tenant, id, Proposal::voided).await?;
        }
    }
}

async fn expire_request(
    records: &Records,
    tenant: &TenantName,
    id: ApprovalId,
    now: Time,
) -> Result<(), Unavailable> {
    let request = records.approvals.approval(tenant, id).await?;
    if let Some(request) = request.filter(|it| it.lapses_at().is_some_and(|end| end <= now)) {
        records.commit_once(closing::storing(tenant, Some(request.lapsed()))).await?;
    }
    Ok(())
}
