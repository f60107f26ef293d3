//! The list of open requests.

use std::ops::Range;

use super::authorized_admin::AuthorizedAdmin;
use crate::app::approvals::close_moot;
use crate::app::identity::labels;
use crate::domain::approvals::{Approval, ApprovalState, StandingApproval, headline};
use crate::domain::primitives::{ApprovalId, normalize};
use crate::ports::Result;
use crate::ports::inbound::{AdminError, ApprovalQueue, ApprovalQueueFilter, ApprovalSummary};

/// Each is read whole, so a filter, or the search for the next, looks at no more than this.
const MAX_SEARCHED: usize = 500;

impl AuthorizedAdmin<'_> {
    pub(super) async fn queue(
        &self,
        filter: &ApprovalQueueFilter,
        places: Range<usize>,
    ) -> Result<ApprovalQueue, AdminError> {
        let mut ids = self.review().open_ids().await?;
        if *filter != ApprovalQueueFilter::default() {
            let mut passing = Vec::new();
            for id in ids.into_iter().take(MAX_SEARCHED) {
                passing.extend(self.summary(id).await?.filter(|it| passes(it, filter)).map(|_| id));
            }
            ids = passing;
        }
        let length = places.len().max(1);
        let start = places.start.min(ids.len().saturating_sub(1) / length * length);
        let mut listed = Vec::new();
        for id in ids.iter().skip(start).take(length) {
            listed.extend(self.summary(*id).await?);
        }
        let (standing, passkeys) = (self.review().standing().await?, self.passkey_use());
        Ok(ApprovalQueue { listed, start, total: ids.len(), standing, passkeys })
    }

    /// The first other request on which this human's decision is wanted.
    pub(super) async fn next_after(
        &self,
        current: ApprovalId,
    ) -> Result<Option<ApprovalId>, AdminError> {
        for id in self
            .review()
            .open_ids()
            .await?
            .into_iter()
            .take(MAX_SEARCHED)
            .filter(|id| *id != current)
        {
            if self.summary(id).await?.is_some_and(|it| it.awaits_this_human && !it.is_covered) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    async fn summary(&self, id: ApprovalId) -> Result<Option<ApprovalSummary>> {
        let (policy, now) = (&self.tenant.settings.approvals, self.stores.clock.now());
        let found = close_moot::current_request(self.stores, self.human.tenant(), id).await?;
        let Some(approval) = found.filter(|it| it.state_at(now).is_open()) else { return Ok(None) };
        let (action, is_pending) =
            (self.action(&approval).await?, approval.state == ApprovalState::Pending);
        let mut is_covered = false;
        if let Some(action) = action.as_ref().filter(|_| is_pending) {
            let covers = |it: &StandingApproval| {
                it.is_live(policy, now) && it.lifts(&approval.requirements.holds, action)
            };
            is_covered = self.tenant.standing_about(action).await?.iter().any(covers);
        }
        let would_count = approval.may_be_approved_by(
            self.human.principal(),
            &self.human.groups(),
            approval.change,
            policy,
        );
        let labels =
            labels(self.stores, self.human.tenant(), vec![approval.principal.clone()]).await?;
        Ok(Some(ApprovalSummary {
            who: labels.of(&approval.principal),
            headline: action.as_ref().map_or("A call that can no longer run".to_owned(), |it| {
                headline(&it.tool, it.arguments.json())
            }),
            risk: action.map(|action| action.tool.policy.risk),
            approvals: approval.approvals(policy),
            is_covered,
            awaits_this_human: is_pending && would_count.is_ok(),
            approval: Approval { held: None, ..approval },
        }))
    }
}

fn passes(summary: &ApprovalSummary, filter: &ApprovalQueueFilter) -> bool {
    let ApprovalSummary { approval: Approval { tool, .. }, headline, who, .. } = summary;
    let text = normalize(&format!("{headline} {tool} {who}"));
    filter.risk.is_none_or(|risk| summary.risk == Some(risk))
        && filter.text.split_whitespace().all(|word| text.contains(&normalize(word)))
}
