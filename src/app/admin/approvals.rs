use std::{ops::Range, sync::Arc};

use super::authorized::AuthorizedAdmin;
use crate::app::approvals::{ApprovalReview, close};
use crate::domain::approvals::{Approval, ApprovalChoice, action_digest};
use crate::domain::primitives::ApprovalId;
use crate::domain::tools::Action;
use crate::ports::inbound::{
    AdminError, ApprovalDecision, ApprovalDetail, ApprovalQueue, ApprovalSummary, CallPreview,
};
use crate::ports::{Result, Unavailable};

const EXCERPT_CHARACTERS: usize = 200;

impl AuthorizedAdmin<'_> {
    pub(super) async fn requests(&self, places: Range<usize>) -> Result<ApprovalQueue> {
        let (reads, tenant) = (&self.stores.approvals, self.human.tenant());
        let now = self.stores.clock.now();
        let ids = reads.open_requests(tenant, now).await?;
        let mut requests = ApprovalQueue { listed: Vec::new(), total: ids.len() };
        for id in ids.into_iter().skip(places.start).take(places.len()) {
            let Some(approval) = close::current_request(self.stores, tenant, id).await? else {
                continue;
            };
            let state = approval.state_at(now);
            let Approval { principal, zone, tool, held, expires_at, .. } = approval;
            let Some(held) = held else { continue };
            let excerpt = held.arguments.chars().take(EXCERPT_CHARACTERS).collect();
            requests.listed.push(ApprovalSummary {
                id,
                state,
                principal,
                zone,
                tool,
                excerpt,
                expires_at,
            });
        }
        Ok(requests)
    }

    pub(super) async fn request(&self, id: ApprovalId) -> Result<ApprovalDetail, AdminError> {
        let approvals = self.approvals();
        let mut approval = approvals.find(id).await?;
        let state = approval.state_at(self.stores.clock.now());
        approval.held.take_if(|_| !state.is_open());
        Ok(ApprovalDetail {
            state,
            clearance: self.config.zones.clearance(&approval.zone),
            claims: approvals.claims(&approval).await?,
            preview_now: self.preview_now(&approval).await?,
            approval,
        })
    }

    pub(super) async fn decide(&self, decision: &ApprovalDecision) -> Result<(), AdminError> {
        if let (ApprovalChoice::Approve, Some(page)) = (decision.choice, decision.page) {
            let request = self.approvals().find(decision.request).await?;
            let now =
                self.preview_now(&request).await?.map(|preview_now| preview_now.preview.change);
            if !page.change.covers(now.unwrap_or_default()) {
                return Err(AdminError::Outdated(
                    "the notes have changed since you opened this page, so nothing was approved; \
                     look at the change again"
                        .into(),
                ));
            }
        }
        self.approvals().decide(decision, self.tenant.settings.approvals.ttl).await?;
        Ok(())
    }

    async fn preview_now(&self, approval: &Approval) -> Result<Option<CallPreview>> {
        let Some(action) = self.action(approval).await? else { return Ok(None) };
        let preview = self.tenant.preview(&action).await;
        Ok(Some(CallPreview { tool: action.tool, preview }))
    }

    /// The held action, if its connection could still spend an approval on it.
    async fn action(&self, approval: &Approval) -> Result<Option<Action>> {
        let Some(held) = &approval.held else { return Ok(None) };
        let (_, list) = self.connections().list().await?;
        let Some(connection) = list.with_id(approval.connection) else { return Ok(None) };
        let Some(caller) = self.caller(connection).await? else { return Ok(None) };
        let Some(tool) = self.tenant.resolve(&caller, &held.target).await? else { return Ok(None) };
        let arguments = Arc::new(held.read_arguments().map_err(Unavailable::new)?);
        let action = Action { caller, tool, arguments, is_completion: held.target.is_completion() };
        Ok((action_digest(&self.stores.key, &action) == approval.action_digest).then_some(action))
    }

    fn approvals(&self) -> ApprovalReview {
        ApprovalReview { stores: self.stores.others.clone(), human: self.human.clone() }
    }
}
