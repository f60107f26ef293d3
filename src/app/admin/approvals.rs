//! One request, as the console shows it and decides on it.

use std::sync::Arc;

use super::authorized_admin::AuthorizedAdmin;
use crate::app::approvals::ApprovalReview;
use crate::app::identity::{ConnectionAdmin, while_unchanged};
use crate::domain::access::{Grant, NamePattern, Trust};
use crate::domain::approvals::{
    Approval, ApprovalChoice, ApprovalState, DecisionToSign, HumanDecision, action_digest,
    batch_challenge,
};
use crate::domain::identity::{PasskeyError, Role};
use crate::domain::ledger::ParsedLedgerLine;
use crate::domain::primitives::{ApprovalId, CallId, Invalid};
use crate::domain::tools::{Action, Outcome};
use crate::ports::inbound::{
    AdminError, ApprovalDecision, ApprovalDetail, ApprovalError, CallPreview, PasskeyPrompt,
    PasskeyRequirement,
};
use crate::ports::{Result, Unavailable};

const DENIALS_READ: u32 = 50;
const DENIALS_SHOWN: usize = 3;
const CANNOT_RUN: &str = "the config has moved its connection to another zone, its tool has changed or is gone, or the login at its upstream has changed";
const NOTES_CHANGED: &str = "the notes have changed since you opened this page, so nothing was \
    approved; look at the change again";

impl AuthorizedAdmin<'_> {
    pub(super) async fn request(&self, id: ApprovalId) -> Result<ApprovalDetail, AdminError> {
        let (review, policy) = (self.review(), &self.tenant.settings.approvals);
        let mut approval = review.find(id).await?;
        let state = approval.state_at(self.stores.clock.now());
        approval.held.take_if(|_| !state.is_open());
        let action = self.action(&approval).await?;
        let mut preview_now = None;
        if let Some(action) = &action {
            preview_now = Some(CallPreview {
                tool: action.tool.clone(),
                preview: self.tenant.preview(action).await,
            });
        }
        let change = preview_now.as_ref().map(|it| it.preview.change);
        let mut denials = self.stores.approvals.denials(approval.connection, DENIALS_READ).await?;
        denials.retain(|denial| denial.tool == approval.tool && denial.id != id);
        denials.truncate(DENIALS_SHOWN);
        Ok(ApprovalDetail {
            state,
            clearance: self.config.admission.zones.clearance(&approval.zone),
            claims: review.claims(&approval).await?,
            preview_now,
            why_ineligible: approval
                .may_be_approved_by(self.human.principal(), &self.human.groups(), change, policy)
                .err(),
            approvals: approval.approvals(policy),
            standing_max: approval.may_stand(policy).ok().map(|()| policy.standing_max),
            may_become_a_grant: self.may_grant(&approval, action.as_ref()),
            obstacle: if state.is_open() { self.obstacle(action).await? } else { None },
            standing: review.standing().await?.into_iter().find(|standing| standing.id == id),
            runs: self.runs(&approval).await?,
            denials,
            next: self.next_after(id).await?,
            passkeys: self.passkey_use(),
            approval,
        })
    }

    pub(super) async fn decide(&self, decision: &ApprovalDecision) -> Result<(), AdminError> {
        let review = self.review();
        let request = review.find(decision.request).await?;
        let action = self.action(&request).await?;
        let is_open = request.state_at(self.stores.clock.now()) == ApprovalState::Pending;
        let approves = decision.choice == ApprovalChoice::Approve;
        if decision.always && (!approves || is_open && !self.may_grant(&request, action.as_ref())) {
            return Err(Invalid::new(
                "a grant would not let this call run, or is not yours to make",
            )
            .into());
        }
        if is_open && approves {
            if let Some(why) = self.obstacle(action.clone()).await? {
                return Err(AdminError::Outdated(format!("this call can no longer run: {why}")));
            }
            if let Some((page, action)) = decision.page.zip(action.as_ref())
                && !page.change.covers(self.tenant.preview(action).await.change)
            {
                return Err(AdminError::Outdated(NOTES_CHANGED.into()));
            }
        }
        match review.decide(decision).await {
            Ok(_) => {}
            Err(ApprovalError::Undecidable(_)) if self.is_repeat(decision).await? => return Ok(()),
            Err(error) => return Err(error.into()),
        }
        if let Some(Action { caller, tool, .. }) = action.filter(|_| decision.always) {
            let grant =
                Grant { autonomy_floor_override: Some(Trust::at_most(0)), ..Grant::default() };
            let (name, exactly) = (&caller.connection().name, NamePattern::exactly(&tool.name)?);
            // The decision is made, so only this part may be repeated.
            let (zones, exactly) = (&self.config.admission.zones, &exactly);
            let granting = |human| async move {
                Ok(ConnectionAdmin::of(self.stores, zones, &human)
                    .grant(name, exactly, Some(grant))
                    .await?)
            };
            while_unchanged(self.stores, self.human, granting).await?;
        }
        Ok(())
    }

    pub(super) async fn challenge(
        &self,
        decisions: &[ApprovalDecision],
    ) -> Result<PasskeyPrompt, AdminError> {
        let (review, mut batch) = (self.review(), Vec::new());
        for decision in decisions {
            let request = review.find(decision.request).await?;
            let statement =
                DecisionToSign::of(&request, decision.choice, decision.extent(), &self.stores.key);
            batch.extend(statement.map(|statement| statement.digest()));
        }
        let challenge = match batch.as_slice() {
            [only] => *only,
            several => batch_challenge(several),
        };
        Ok(PasskeyPrompt {
            rp_id: review.relying_party.as_ref().ok_or(PasskeyError::NoRelyingParty)?.id.clone(),
            challenge,
            credentials: review.passkeys().iter().map(|it| it.credential.clone()).collect(),
            batch: if batch.len() > 1 { batch } else { Vec::new() },
            issued: None,
        })
    }

    /// As when a button is pressed twice.
    async fn is_repeat(&self, decision: &ApprovalDecision) -> Result<bool, AdminError> {
        let request = self.review().find(decision.request).await?;
        let is_same = |last: &HumanDecision| {
            (&last.by, last.choice, last.extent)
                == (self.human.principal(), decision.choice, decision.extent())
                && (&last.message, &last.rationale) == (&decision.message, &decision.rationale)
        };
        let has_ended = matches!(
            request.state_at(self.stores.clock.now()),
            ApprovalState::Expired | ApprovalState::Closed(_)
        );
        Ok(!has_ended
            && decision.shown == Some(request.action_digest)
            && request.decisions.last().is_some_and(is_same))
    }

    fn may_grant(&self, request: &Approval, action: Option<&Action>) -> bool {
        self.human.require(Role::Owner).is_ok()
            && action.is_some_and(|it| request.may_become_a_grant(it))
    }

    /// Why an open request could not run now, even with an approval.
    async fn obstacle(&self, action: Option<Action>) -> Result<Option<String>> {
        let Some(action) = action else { return Ok(Some(CANNOT_RUN.to_owned())) };
        let refusal = self.tenant.policy_input(action).await?.check_static().err();
        Ok(refusal.map(|refusal| format!("the policy now refuses it as `{}`", refusal.verdict)))
    }

    async fn runs(&self, request: &Approval) -> Result<Vec<(CallId, Option<Outcome>)>> {
        let mut runs = Vec::new();
        for call in &request.runs {
            let rows = self.stores.ledger.about(self.human.tenant(), &call.to_string()).await?;
            runs.push((
                *call,
                rows.iter().find_map(|row| ParsedLedgerLine::read(&row.line)?.outcome),
            ));
        }
        Ok(runs)
    }

    /// The held action, if its connection could still spend an approval on it.
    pub(super) async fn action(&self, approval: &Approval) -> Result<Option<Action>> {
        let Some(held) = &approval.held else { return Ok(None) };
        let snapshot = self.stores.identity.by_id(self.human.tenant(), approval.connection).await?;
        let Some(caller) = self.admit(snapshot) else { return Ok(None) };
        let Some(tool) = self.tenant.resolve(&caller, &held.target).await? else { return Ok(None) };
        let arguments = Arc::new(held.read_arguments().map_err(Unavailable::new)?);
        let answers = held.read_answers().map_err(Unavailable::new)?;
        let action = Action {
            caller,
            tool,
            arguments,
            is_completion: held.target.is_completion(),
            answers,
            login: None,
        };
        let (action, _) = self.tenant.with_login(action).await?;
        Ok((action_digest(&self.stores.key, &action) == approval.action_digest).then_some(action))
    }

    pub(super) fn passkey_use(&self) -> PasskeyRequirement {
        let has_one = !self.review().passkeys().is_empty();
        PasskeyRequirement {
            relying_party: self.config.relying_party.clone().filter(|_| has_one),
            is_required: self.tenant.settings.approvals.requires_passkey,
        }
    }

    pub(super) fn review(&self) -> ApprovalReview {
        ApprovalReview {
            stores: self.stores.clone(),
            human: self.human.clone(),
            policy: self.tenant.settings.approvals,
            relying_party: self.config.relying_party.clone(),
        }
    }
}
