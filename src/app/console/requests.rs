use std::{ops::Range, sync::Arc};

use super::Desk;
use crate::{
    app::{approvals::Approvals, closing},
    domain::{
        action::Action,
        approval::{Approval, Choice, action_digest},
        id::ApprovalId,
    },
    ports::{
        Unavailable,
        console::{Prospect, RequestFile, RequestGist, Requests, Setback},
        human_gate::Decision,
    },
};

const GLIMPSE_CHARACTERS: usize = 200;

impl Desk<'_> {
    pub(super) async fn requests(&self, places: Range<usize>) -> Result<Requests, Unavailable> {
        let (reads, tenant) = (&self.records.approvals, self.human.tenant());
        let now = self.records.clock.now();
        let ids = reads.open_requests(tenant, now).await?;
        let mut requests = Requests { listed: Vec::new(), total: ids.len() };
        for id in ids.into_iter().skip(places.start).take(places.len()) {
            let Some(approval) = closing::current(self.records, tenant, id).await? else {
                continue;
            };
            let state = approval.state_at(now);
            let Approval { principal, zone, tool, held, expires_at, .. } = approval;
            let Some(held) = held else { continue };
            let glimpse = held.arguments.chars().take(GLIMPSE_CHARACTERS).collect();
            requests.listed.push(RequestGist {
                id,
                state,
                principal,
                zone,
                tool,
                glimpse,
                expires_at,
            });
        }
        Ok(requests)
    }

    pub(super) async fn request(&self, id: ApprovalId) -> Result<RequestFile, Setback> {
        let approvals = self.approvals();
        let mut approval = approvals.find(id).await?;
        let state = approval.state_at(self.records.clock.now());
        approval.held.take_if(|_| !state.is_open());
        Ok(RequestFile {
            state,
            clearance: self.setup.zones.clearance(&approval.zone),
            claims: approvals.claims(&approval).await?,
            prospect: self.prospect(&approval).await?,
            approval,
        })
    }

    pub(super) async fn decide(&self, decision: &Decision) -> Result<(), Setback> {
        if let (Choice::Approve, Some(page)) = (decision.choice, decision.page) {
            let request = self.approvals().find(decision.request).await?;
            let now = self.prospect(&request).await?.map(|prospect| prospect.preview.change);
            if !page.change.covers(now.unwrap_or_default()) {
                return Err(Setback::Outdated(
                    "the notes have changed since you opened this page, so nothing was approved; \
                     look at the change again"
                        .into(),
                ));
            }
        }
        self.approvals().decide(decision, self.tenant.parts.approvals.ttl).await?;
        Ok(())
    }

    async fn prospect(&self, approval: &Approval) -> Result<Option<Prospect>, Unavailable> {
        let Some(action) = self.action(approval).await? else { return Ok(None) };
        let preview = self.tenant.source(&action.tool)?.preview(&action).await;
        Ok(Some(Prospect { tool: action.tool, preview }))
    }

    /// The held action, if its connection could still spend an approval on it.
    async fn action(&self, approval: &Approval) -> Result<Option<Action>, Unavailable> {
        let Some(held) = &approval.held else { return Ok(None) };
        let (_, roster) = self.connections().roster().await?;
        let Some(connection) = roster.with_id(approval.connection) else { return Ok(None) };
        let Some(caller) = self.caller(connection).await? else { return Ok(None) };
        let Some(tool) = self.tenant.resolve(&caller, &held.target).await? else { return Ok(None) };
        let arguments = Arc::new(held.read_arguments().map_err(Unavailable::new)?);
        let action = Action { caller, tool, arguments, is_completion: held.target.is_completion() };
        Ok((action_digest(&self.records.key, &action) == approval.action_digest).then_some(action))
    }

    fn approvals(&self) -> Approvals {
        Approvals { records: self.records.clone(), human: self.human.clone() }
    }
}
