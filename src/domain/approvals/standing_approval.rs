//! A standing approval: one decision that lets later calls of a tool run, within bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::action_digest::call_scope;
use super::approval::{Approval, ApprovalState};
use super::call_headline::names_a_target;
use super::human_decision::{Comment, HumanDecision, StandingApprovalLimits};
use super::policy::ApprovalPolicy;
use super::requirements::{HoldCause, Quorum};
use crate::domain::access::{Grant, Groups, Trust};
use crate::domain::primitives::{
    ApprovalId, ConnectionId, Digest, DigestKey, DigestPurpose, Invalid, Json, Principal, Time,
    ZoneName, escape_hidden, to_text,
};
use crate::domain::tools::{Action, Arguments};

/// The arguments that carry what is written, and not where it goes or what is run.
const CONTENT_ARGUMENTS: [&str; 14] = [
    "body",
    "content",
    "description",
    "edits",
    "idempotency_key",
    "message",
    "new",
    "old",
    "revision",
    "section",
    "set",
    "subject",
    "text",
    "title",
];

/// What a human asks for.
#[derive(Debug, Clone)]
pub struct StandingApprovalTerms {
    pub duration: Duration,
    /// Beside the call that was held. `None` sets no limit.
    pub calls: Option<u32>,
    /// The arguments that must stay as they are in that call. One that it left out must stay out.
    pub same: BTreeSet<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StandingApproval {
    /// That of the request on which it was given.
    pub id: ApprovalId,
    pub connection: ConnectionId,
    pub principal: Principal,
    pub zone: ZoneName,
    pub tool: String,
    scope: Digest,
    holds: BTreeSet<HoldCause>,
    pub same: BTreeSet<String>,
    /// The values are erased with the request's arguments, so only their digest is kept.
    same_values: Digest,
    pub calls: Option<u32>,
    /// The store counts this beside the record.
    #[serde(skip)]
    pub used: u32,
    pub by: Principal,
    is_signed: bool,
    pub given_at: Time,
    pub ends_at: Time,
    pub is_withdrawn: bool,
    /// For the agent, from whoever withdrew it.
    pub message: Option<Comment>,
    /// Those of its approver's groups that the request asked for.
    #[serde(default, skip_serializing_if = "Groups::is_empty")]
    groups: Groups,
}

/// The same for all of a connection's calls, from one zone, of one definition of a tool.
pub fn standing_scope(key: &DigestKey, action: &Action) -> Digest {
    key.digest(DigestPurpose::Standing, &[to_text(&call_scope(action)).as_bytes()])
}

fn digest_of_values(key: &DigestKey, names: &BTreeSet<String>, arguments: &Arguments) -> Digest {
    let values: BTreeMap<_, _> =
        names.iter().map(|name| (name, arguments.json().get(name).map(Json::canonical))).collect();
    key.digest(DigestPurpose::Standing, &[b"values", to_text(&values).as_bytes()])
}

impl StandingApprovalTerms {
    pub fn bounds(&self) -> StandingApprovalLimits {
        StandingApprovalLimits {
            seconds: self.duration.as_secs(),
            calls: self.calls,
            same_count: self.same.len(),
            same_hash: Digest::of(to_text(&self.same)),
        }
    }
}

impl Approval {
    /// The arguments that a human can keep the same, each with whether that is suggested. All are but
    /// those known to be content, so that nothing which an agent adds can free another.
    pub fn keepable_arguments(&self, arguments: &Json) -> Vec<(String, bool)> {
        let Json::Object(given) = arguments else { return Vec::new() };
        let is_plain =
            |name: &&String| name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        let names =
            BTreeSet::from_iter(given.keys().filter(is_plain).chain(&self.requirements.parameters));
        let suggested = |name: &String| (name.clone(), !CONTENT_ARGUMENTS.contains(&name.as_str()));
        let mut keepable: Vec<_> = names.into_iter().map(suggested).collect();
        keepable.sort_by_key(|(name, is_kept)| {
            (!given.contains_key(name), !is_kept, !names_a_target(name))
        });
        keepable
    }

    pub fn may_stand(&self, policy: &ApprovalPolicy) -> Result<(), Invalid> {
        if policy.standing_max.is_zero() {
            Err(Invalid::new("`approvals.standing_max` forbids standing approvals"))
        } else if self.requirements.holds.contains(&HoldCause::SingleUse) {
            Err(Invalid::new("a call like this needs its own approval each time"))
        } else {
            Ok(())
        }
    }

    /// Whether a grant would let such calls run. No grant lifts a rule, a profile, a person's limits or
    /// a floor for all tenants.
    pub fn may_become_a_grant(&self, Action { caller, tool, .. }: &Action) -> bool {
        let lowest = Grant { autonomy_floor_override: Some(Trust::at_most(0)), ..Grant::default() };
        self.requirements.holds.iter().eq([&HoldCause::Trust])
            && self.requirements.quorum.admits_anyone()
            && caller.profile().is_none()
            && caller.person_grants().for_tool(&tool.name).autonomy_floor_override.is_none()
            && tool.policy.floor_under(&lowest) <= caller.connection().trust
    }
}

impl StandingApproval {
    /// `request` has just been approved by `decided`.
    pub fn new(
        request: &Approval,
        decided: &HumanDecision,
        terms: &StandingApprovalTerms,
        policy: &ApprovalPolicy,
        key: &DigestKey,
    ) -> Result<Self, Invalid> {
        request.may_stand(policy)?;
        let held = request.held.as_ref().filter(|_| request.state == ApprovalState::Approved);
        let held = held.ok_or_else(|| Invalid::new("only an approval can stand"))?;
        if !(Duration::from_secs(1)..=policy.standing_max).contains(&terms.duration) {
            let most = humantime::format_duration(policy.standing_max);
            return Err(Invalid(format!(
                "a standing approval lasts from a second to {most}, \
                 which is `approvals.standing_max`"
            )));
        }
        if terms.calls == Some(0) {
            return Err(Invalid::new("a standing approval is for at least one more call"));
        }
        let arguments = held.read_arguments().map_err(|fault| Invalid(fault.to_string()))?;
        // A misspelt name would be missing from every call, and so would hold nothing the same.
        let is_known = |name: &&String| {
            arguments.json().get(name).is_some() || request.requirements.parameters.contains(*name)
        };
        if let Some(unknown) = terms.same.iter().find(|name| !is_known(name)) {
            return Err(Invalid(format!(
                "the tool has no argument `{}` to keep the same",
                escape_hidden(unknown)
            )));
        }
        Ok(Self {
            id: request.id,
            connection: request.connection,
            principal: request.principal.clone(),
            zone: request.zone.clone(),
            tool: request.tool.clone(),
            scope: request.requirements.scope,
            holds: request.requirements.holds.clone(),
            same: terms.same.clone(),
            same_values: digest_of_values(key, &terms.same, &arguments),
            calls: terms.calls,
            used: 0,
            by: decided.by.clone(),
            is_signed: decided.passkey.is_some(),
            given_at: decided.at,
            ends_at: decided.at.plus(terms.duration),
            is_withdrawn: false,
            message: None,
            groups: decided.groups.clone(),
        })
    }

    /// A policy that has become stricter holds for it at once.
    pub fn is_live(&self, policy: &ApprovalPolicy, now: Time) -> bool {
        !self.is_withdrawn
            && self.calls_left() != Some(0)
            && now < self.ends_at.min(self.given_at.plus(policy.standing_max))
            && (self.is_signed || !policy.requires_passkey)
    }

    pub fn calls_left(&self) -> Option<u32> {
        self.calls.map(|calls| calls.saturating_sub(self.used))
    }

    /// Whether it is about this action, live or not.
    pub fn is_about(&self, action: &Action, key: &DigestKey) -> bool {
        self.scope == standing_scope(key, action)
            && self.same_values == digest_of_values(key, &self.same, &action.arguments)
    }

    /// Whether, while it is live, it lets an action that it is about run in spite of these holds.
    pub fn lifts(&self, holds: &BTreeSet<HoldCause>, action: &Action) -> bool {
        holds.is_subset(&self.holds) && Quorum::of(action).admit(&self.by, &self.groups).is_ok()
    }

    pub fn withdrawn(self, message: Option<Comment>) -> Self {
        Self { is_withdrawn: true, message, ..self }
    }
}

/// Without its message, which must not reach a log.
impl std::fmt::Debug for StandingApproval {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "StandingApproval({})", self.id)
    }
}
