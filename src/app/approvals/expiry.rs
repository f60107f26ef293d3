//! Ending the requests and ready proposals whose time is over, which erases their arguments.

use std::collections::HashSet;

use super::close_moot;
use crate::app::stores::Stores;
use crate::domain::approvals::Proposal;
use crate::domain::primitives::{ApprovalId, TenantName, Time};
use crate::ports::Result;
use crate::ports::store::was_first;

/// One that cannot be ended is passed over, so that it keeps no other from expiring.
#[derive(Default)]
pub struct ExpirySweep {
    reported: HashSet<String>,
}

impl ExpirySweep {
    /// Ends some of those that are due by `now`.
    pub async fn step(&mut self, stores: &Stores, now: Time) -> Result<()> {
        let mut failing = HashSet::new();
        let mut note = |tenant: &TenantName, id: String, ended: Result<()>| {
            let Err(cause) = ended else { return };
            if !self.reported.contains(&id) {
                tracing::error!(%tenant, id, %cause, "a request or proposal cannot be expired");
            }
            failing.insert(id);
        };
        for (tenant, id) in stores.approvals.expiring(now).await? {
            note(&tenant, id.to_string(), expire_request(stores, &tenant, id, now).await);
        }
        for (tenant, id) in stores.approvals.expiring_proposals(now).await? {
            let ended =
                close_moot::revise_proposal(stores, &tenant, id, |proposal| proposal.expire(now));
            note(&tenant, id.to_string(), ended.await);
        }
        self.reported = failing;
        Ok(())
    }
}

/// Ends every one, due or not, and stops at the first that it cannot end.
pub async fn expire_all(stores: &Stores) -> Result<()> {
    let end = stores.clock.now().plus(std::time::Duration::MAX);
    loop {
        let requests = stores.approvals.expiring(end).await?;
        let proposals = stores.approvals.expiring_proposals(end).await?;
        if requests.is_empty() && proposals.is_empty() {
            return Ok(());
        }
        for (tenant, id) in requests {
            expire_request(stores, &tenant, id, end).await?;
        }
        for (tenant, id) in proposals {
            close_moot::revise_proposal(stores, &tenant, id, Proposal::voided).await?;
        }
    }
}

async fn expire_request(
    stores: &Stores,
    tenant: &TenantName,
    id: ApprovalId,
    now: Time,
) -> Result<()> {
    let request = stores.approvals.approval(tenant, id).await?;
    if let Some(request) = request.filter(|it| it.expiry_due().is_some_and(|end| end <= now)) {
        was_first(
            stores.journal.commit(close_moot::request_update(tenant, Some(request.expire()))).await,
        )?;
    }
    Ok(())
}
