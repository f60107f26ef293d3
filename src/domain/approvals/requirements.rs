//! What a held call asks of humans: why it is held, and who must approve.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::domain::access::Groups;
use crate::domain::primitives::{Digest, Principal, RuleName};
use crate::domain::tools::Action;

/// One cause for holding a call. A standing approval lifts only those that its human saw.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldCause {
    /// The connection's trust is below the tool's floor.
    Trust,
    Rule(RuleName),
    /// The connection was handed classified data, which the call could carry somewhere lower.
    Confidential,
    /// The connection was handed strangers' text, which could be steering the call.
    Untrusted,
    /// Only an approval of that very call lifts it.
    SingleUse,
}

/// As they were when the request was made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRequirements {
    pub holds: BTreeSet<HoldCause>,
    pub quorum: Quorum,
    /// Its `standing_scope`.
    pub scope: Digest,
    /// The arguments that the tool declares, which a call may leave out.
    pub parameters: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quorum {
    pub needed: u32,
    /// The connection's person, where they may not approve.
    pub excluded: Option<Principal>,
    /// Whoever approves must be in one group of each of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Groups>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotEligible {
    #[error("this call must be approved by a user who does not own its connection")]
    MayBeOwner,
    #[error("this call must be approved by a user in one of these groups: {0}")]
    NotInGroup(Groups),
}

/// For a request from a version that did not store them.
impl Default for ApprovalRequirements {
    fn default() -> Self {
        let (holds, quorum) = (
            [HoldCause::SingleUse].into(),
            Quorum { needed: 1, excluded: None, groups: Vec::new() },
        );
        Self { holds, quorum, scope: Digest::default(), parameters: BTreeSet::new() }
    }
}

impl ApprovalRequirements {
    /// Whether a mark on the connection holds the call.
    pub fn is_about_flow(&self) -> bool {
        self.holds.contains(&HoldCause::Confidential) || self.holds.contains(&HoldCause::Untrusted)
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Quorum {
    pub fn of(Action { caller, tool, .. }: &Action) -> Self {
        let excluded = caller.user_principal().filter(|_| tool.policy.not_owner);
        Self { needed: tool.policy.quorum, excluded, groups: tool.policy.approvers.clone() }
    }

    /// The command line and `human_token` could be the owner, so they are left out with the owner.
    pub fn admit(&self, by: &Principal, groups: &Groups) -> Result<(), NotEligible> {
        if self.excluded.as_ref().is_some_and(|owner| !by.is_person() || by == owner) {
            return Err(NotEligible::MayBeOwner);
        }
        let lacking = self.groups.iter().find(|wanted| !wanted.overlaps(groups));
        lacking.map_or(Ok(()), |wanted| Err(NotEligible::NotInGroup(wanted.clone())))
    }

    /// Those of an approver's groups that are worth keeping with their decision.
    pub fn relevant(&self, groups: &Groups) -> Groups {
        let is_wanted =
            |name: &&str| self.groups.iter().flat_map(Groups::iter).any(|it| it == *name);
        groups.iter().filter(is_wanted).collect()
    }

    pub fn admits_anyone(&self) -> bool {
        self.excluded.is_none() && self.groups.is_empty()
    }
}

/// How many different humans these are. All those that are no user count as one.
pub fn count_humans<'a>(principals: impl Iterator<Item = &'a Principal>) -> u32 {
    let humans: BTreeSet<_> = principals.map(|by| by.is_person().then(|| by.as_str())).collect();
    humans.len() as u32
}
