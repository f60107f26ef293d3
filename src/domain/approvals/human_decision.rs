//! One human's answer to a request.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::domain::access::Groups;
use crate::domain::notes::NoteChangeDigest;
use crate::domain::primitives::{Digest, Invalid, PasskeyId, Principal, Time};

const MAX_COMMENT_CHARACTERS: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum ApprovalChoice {
    Approve,
    Deny,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HumanDecision {
    pub choice: ApprovalChoice,
    pub by: Principal,
    pub at: Time,
    /// For other humans. It reaches neither the ledger nor the agent.
    pub rationale: Option<Comment>,
    /// How many of the agent's claims there were to see: see `AgentJustification::count`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims_seen: Option<usize>,
    /// For the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Comment>,
    /// The change to the notes that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<NoteChangeDigest>,
    #[serde(flatten)]
    pub extent: ApprovalExtent,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passkey: Option<PasskeyId>,
    /// Those of their groups that the request asks for.
    #[serde(default, skip_serializing_if = "Groups::is_empty")]
    pub groups: Groups,
}

/// What an approval allows beyond its one call. By default that is nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ApprovalExtent {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing: Option<StandingApprovalLimits>,
    /// It comes with a grant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub always: bool,
}

/// A standing approval as the ledger has it. An agent may have chosen its arguments' names, so they
/// appear only as a digest.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct StandingApprovalLimits {
    pub seconds: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<u32>,
    pub same_count: usize,
    pub same_hash: Digest,
}

/// What a human wrote with a decision.
#[derive(Clone, PartialEq, Serialize, serde_with::DeserializeFromStr)]
pub struct Comment(String);

impl HumanDecision {
    pub fn new(choice: ApprovalChoice, by: Principal, at: Time) -> Self {
        Self {
            choice,
            by,
            at,
            rationale: None,
            claims_seen: None,
            message: None,
            change: None,
            extent: ApprovalExtent::default(),
            passkey: None,
            groups: Groups::default(),
        }
    }
}

impl Comment {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn for_the_agent(&self) -> String {
        format!("They wrote: “{}”", self.0)
    }
}

impl FromStr for Comment {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.chars().count() > MAX_COMMENT_CHARACTERS {
            return Err(Invalid(format!(
                "a rationale or a message has at most {MAX_COMMENT_CHARACTERS} characters"
            )));
        }
        Ok(Self(text.to_owned()))
    }
}
