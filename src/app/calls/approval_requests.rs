//! Finding the approval that bears on a call, or opening a request for one.

use crate::app::approvals::close_moot;
use crate::app::stores::Stores;
use crate::app::tenants::Tenant;
use crate::domain::approvals::{
    Approval, Comment, HoldNotice, StandingApproval, action_digest, equivalence_digest,
    standing_scope,
};
use crate::domain::decision::{
    ApprovalMatch, ExistingApproval, NeedsApproval, NewRequestParams, PolicyInput,
};
use crate::domain::ledger::{
    CallDecisionRecord, CallMetadata, Event, {NOTES_PER_ENTRY, NoteRef},
};
use crate::domain::primitives::{ApprovalId, CallId, Digest, ProposalId};
use crate::domain::tools::{Action, CallTarget, Verdict};
use crate::ports::Result;
use crate::ports::store::{CallCommit, CallStateChange, request_and_successors};

/// How a call came by its action.
pub struct CallApprovalContext {
    pub target: CallTarget,
    /// The approval that the call named, with the round of it that the call claims to be.
    pub named: Option<(Approval, Option<Digest>)>,
    pub proposal: Option<ProposalId>,
    /// A pending request for the action, which is moot if the call runs without it.
    pub pending: Option<Approval>,
    /// If they have been read already.
    pub related: Option<RelatedApprovals>,
}

impl CallApprovalContext {
    pub fn direct(target: CallTarget) -> Self {
        Self { target, named: None, proposal: None, pending: None, related: None }
    }
}

pub struct ApprovalLookup {
    pub matched: ApprovalMatch,
    /// An earlier request for the same action, as it must now be stored.
    pub updated: Option<Approval>,
    is_first: bool,
    /// What a human wrote as they withdrew a standing approval that was about this action.
    message: Option<Comment>,
}

/// The stored requests that bear on one action.
pub struct RelatedApprovals {
    action: Digest,
    equivalent: Digest,
    own: Option<Approval>,
    /// Of equivalent actions.
    denials: Vec<Approval>,
}

impl Tenant {
    /// Keeps an action with the human while a request for it binds, and otherwise notes any that
    /// is pending. Connections that have never had a request are spared the look-up.
    pub async fn apply_open_request(
        &self,
        input: PolicyInput,
        target: CallTarget,
    ) -> Result<(PolicyInput, CallApprovalContext)> {
        let mut approval_context = CallApprovalContext::direct(target);
        if !input.action().caller.has_been_held() {
            return Ok((input, approval_context));
        }
        let related = self.requests_for(input.action(), None).await?;
        let RelatedApprovals { own, denials, .. } = &*approval_context.related.insert(related);
        let now = self.stores.clock.now();
        let input = match own.iter().chain(denials).find(|request| request.overrides_policy(now)) {
            Some(request) => input.require_approval(&request.reason),
            None => {
                approval_context.pending = own.clone().filter(|request| request.is_live(now));
                input
            }
        };
        Ok((input, approval_context))
    }

    async fn requests_for(
        &self,
        action: &Action,
        known: Option<RelatedApprovals>,
    ) -> Result<RelatedApprovals> {
        let Stores { key, approvals, .. } = &self.stores;
        let implied = self.source(&action.tool).map(|source| source.implied_arguments(action));
        let (action, equivalent) = (
            action_digest(key, action),
            equivalence_digest(key, action, &implied.unwrap_or_default()),
        );
        if let Some(known) = known.filter(|it| (it.action, it.equivalent) == (action, equivalent)) {
            return Ok(known);
        }
        let mut denials = approvals.requests_for(&self.settings.name, &action, &equivalent).await?;
        let own = denials.extract_if(.., |request| request.action_digest == action).next();
        Ok(RelatedApprovals { action, equivalent, own, denials })
    }

    pub async fn match_approval(
        &self,
        needs_approval: NeedsApproval,
        call: CallId,
        approval_context: CallApprovalContext,
    ) -> Result<ApprovalLookup> {
        let (action, now) = (needs_approval.action(), self.stores.clock.now());
        let RelatedApprovals { action: action_digest, equivalent, own, denials } =
            self.requests_for(action, approval_context.related).await?;
        let denial = denials.iter().find(|denial| denial.denies(own.as_ref(), now));
        let existing = match (denial, approval_context.named) {
            (Some(denial), _) => ExistingApproval::Denied(denial.clone()),
            (None, Some((approval, continuation))) => {
                ExistingApproval::Named { approval, continuation }
            }
            (None, None) => {
                let connection = action.caller.connection().id;
                let pending = self.stores.approvals.count_pending(connection, now).await?;
                ExistingApproval::Repeated { live: own, pending }
            }
        };
        let standing = self.standing_about(action).await?;
        let message = standing.iter().rev().find_map(|it| it.message.clone());
        let params = NewRequestParams {
            standing: &standing,
            scope: standing_scope(&self.stores.key, action),
            call,
            request: ApprovalId::new(now, rand::random()),
            target: approval_context.target,
            proposal: approval_context.proposal,
            action_digest,
            equivalent,
            change: self.preview(action).await.change,
            policy: self.settings.approvals,
            now,
        };
        let is_first = !action.caller.has_been_held();
        let (matched, updated) = needs_approval.match_approval(existing, params);
        Ok(ApprovalLookup { matched, updated, is_first, message })
    }

    /// Its connection's standing approvals that are about this action, live or not.
    pub async fn standing_about(&self, action: &Action) -> Result<Vec<StandingApproval>> {
        let Stores { approvals, clock, key, .. } = &self.stores;
        let connection = Some(action.caller.connection().id);
        let mut standing = approvals.standing(&self.settings.name, connection, clock.now()).await?;
        standing.retain(|it| it.is_about(action, key));
        Ok(standing)
    }

    /// What records that a call was held, and stores its request if that is new.
    pub fn held_commit(
        &self,
        result: &ApprovalLookup,
        metadata: CallMetadata,
        input: &PolicyInput,
    ) -> CallCommit {
        let mut commit = close_moot::request_update(&self.settings.name, result.updated.clone());
        if let ApprovalMatch::Create(request) = &result.matched {
            // A human let the request that this replaces through, so it adds nothing to their queue.
            let replaces = result.updated.as_ref().is_some_and(|old| old.replaced_by.is_some());
            commit.changes.push(CallStateChange::Request {
                request: Box::new(request.clone()),
                max_pending: if replaces { u32::MAX } else { self.settings.approvals.max_pending },
                is_first: result.is_first,
            });
        }
        let approval = result.matched.approval();
        let record = CallDecisionRecord::not_run(
            metadata,
            input,
            Verdict::ApprovalRequired,
            &self.stores.key,
        );
        let mut held_notes = NoteRef::all(&self.stores.key, &self.settings.name, input.notes());
        held_notes.truncate(NOTES_PER_ENTRY);
        commit.events.push(Event::CallHeld(CallDecisionRecord { approval, held_notes, ..record }));
        commit
    }

    pub async fn request_and_successors(&self, id: ApprovalId) -> Result<Vec<Approval>> {
        request_and_successors(&*self.stores.approvals, &self.settings.name, id).await
    }

    pub fn hold(&self, request: &Approval, lookup: &ApprovalLookup) -> HoldNotice {
        let remark = |message: &Comment| {
            format!("A human withdrew the standing approval. {}", message.for_the_agent())
        };
        HoldNotice {
            approval_request_id: request.id,
            action_digest: request.action_digest,
            expires_at: request.expires_at,
            url: self.page_of(request),
            reason: request.reason.clone(),
            remark: lookup.message.as_ref().map(remark),
        }
    }

    pub fn page_of(&self, request: &Approval) -> String {
        format!("{}{}", self.settings.approval_url, request.id)
    }
}
