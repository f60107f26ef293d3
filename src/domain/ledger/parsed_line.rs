//! The one parser of a ledger line.

use serde::Deserialize;
use serde_with::{As, DefaultOnError};

use super::admin_records::EarlierSettings;
use super::call_records::{CallEntryFields, NoteRef};
use super::key_rotation::KeyRotation;
use crate::domain::access::{Classification, Grants};
use crate::domain::approvals::{ApprovalChoice, DecisionSignature, StandingApprovalLimits};
use crate::domain::identity::PasskeyPublicKey;
use crate::domain::primitives::{
    ApprovalId, CallId, ConnectionId, Digest, PasskeyId, Principal, RuleName, SinkName, TenantName,
    Time, ZoneName,
};
use crate::domain::tools::{Outcome, Verdict};

/// Every field that some reader needs. Unknown fields and values are read as text or
/// ignored, so that a line from a newer version is still verified, shown and delivered.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ParsedLedgerLine {
    pub v: u32,
    pub index: u64,
    pub prev_hash: Option<Digest>,
    pub time: Time,
    pub tenant: Option<TenantName>,
    pub event: String,
    pub call: Option<CallId>,
    pub approval: Option<ApprovalId>,
    pub connection: Option<ConnectionId>,
    pub principal: Option<Principal>,
    pub zone: Option<ZoneName>,
    pub by: Option<Principal>,
    pub tool: Option<String>,
    pub verdict: Option<String>,
    pub rule: Option<RuleName>,
    pub arguments_hash: Option<Digest>,
    pub deadline: Option<Time>,
    #[serde(deserialize_with = "As::<DefaultOnError>::deserialize")]
    pub outcome: Option<Outcome>,
    pub not_run: bool,
    #[serde(deserialize_with = "As::<DefaultOnError>::deserialize")]
    pub decision: Option<ApprovalChoice>,
    pub action_hash: Option<Digest>,
    pub ordinal: Option<usize>,
    pub quorum: Option<u32>,
    pub standing: Option<StandingApprovalLimits>,
    pub always: bool,
    pub on_standing: bool,
    pub signature: Option<Box<DecisionSignature>>,
    pub passkey: Option<PasskeyId>,
    pub key: Option<PasskeyPublicKey>,
    pub cause: Option<String>,
    pub why: Option<String>,
    pub flow: Vec<String>,
    pub mark: Option<String>,
    pub marks: Vec<String>,
    pub by_call: Option<CallId>,
    /// In an intent, they are only a forecast.
    #[serde(deserialize_with = "As::<DefaultOnError>::deserialize")]
    pub notes: Vec<NoteRef>,
    pub more_notes: Option<u64>,
    #[serde(deserialize_with = "As::<DefaultOnError>::deserialize")]
    pub held_notes: Vec<NoteRef>,
    pub confidential: bool,
    /// From here to `files`: what a change left, or did.
    #[serde(deserialize_with = "As::<DefaultOnError>::deserialize")]
    pub before: Option<Box<EarlierSettings>>,
    pub trust: Option<u64>,
    pub write_floor: Option<String>,
    #[serde(deserialize_with = "As::<DefaultOnError>::deserialize")]
    pub grants: Grants,
    pub role: Option<String>,
    pub also_member: bool,
    pub suspended: bool,
    pub credential: Option<String>,
    pub upstream: Option<String>,
    pub label: Option<String>,
    pub files: Option<u64>,
    /// How many refusals past the limit it stands for.
    pub count: Option<u64>,
    pub epoch: Option<u64>,
    pub below: Option<u64>,
    pub rotation: Option<Box<KeyRotation>>,
    /// Only in the line that tells one sink of another's outage.
    pub sink: Option<SinkName>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum EntryCategory {
    Allowed,
    Held,
    Refused,
    Failed,
    Decision,
    Confidential,
    Change,
}

impl ParsedLedgerLine {
    /// `None` for a line that is damaged, or is not an entry.
    pub fn read(line: &[u8]) -> Option<Self> {
        Self::of_any_line(line)
            .filter(|it| it.v > 0 && it.prev_hash.is_some() && it.tenant.is_some())
    }

    /// Also reads the lines that sinks get between the entries.
    pub fn of_any_line(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    /// The notes that the call returned or changed.
    pub fn touched_notes(&self) -> &[NoteRef] {
        if self.verdict.is_some() { &[] } else { &self.notes }
    }

    /// Those, and the notes that a held call or a decision on it is about.
    pub fn named_notes(&self) -> impl Iterator<Item = &NoteRef> {
        self.touched_notes().iter().chain(&self.held_notes)
    }

    /// Whom it is about, and who made the change or the decision.
    pub fn principals(&self) -> Vec<Principal> {
        self.principal.iter().chain(&self.by).cloned().collect()
    }

    pub fn subject(&self) -> Option<CallEntryFields> {
        let (call, connection, tool) = (self.call?, self.connection?, self.tool.clone()?);
        let (principal, zone) = (self.principal.clone()?, self.zone.clone()?);
        Some(CallEntryFields { call, connection, principal, zone, tool })
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict.as_ref()?.parse().ok()
    }

    /// The verdict that this entry gives, and to how many calls.
    pub fn verdicts(&self) -> Option<(Verdict, u64)> {
        let throttled = self.count.map(|count| (Verdict::RateLimited, count));
        self.verdict().map(|verdict| (verdict, 1)).or(throttled)
    }

    /// A success that only echoes its intent. Feeds leave it to the call's own page.
    pub fn is_routine(&self) -> bool {
        self.event == "call.notes"
            || self.outcome == Some(Outcome::Ok) && !self.is_about(EntryCategory::Confidential)
    }

    pub fn is_about(&self, topic: EntryCategory) -> bool {
        match topic {
            EntryCategory::Allowed | EntryCategory::Held | EntryCategory::Refused => {
                self.verdicts().is_some_and(|(verdict, _)| EntryCategory::of(verdict) == topic)
            }
            EntryCategory::Failed => self.outcome.is_some_and(|outcome| outcome != Outcome::Ok),
            EntryCategory::Decision => self.event.starts_with("approval."),
            EntryCategory::Confidential => {
                self.confidential
                    || self
                        .named_notes()
                        .any(|note| note.classification == Classification::Confidential)
            }
            EntryCategory::Change => {
                !self.event.starts_with("call.") && !self.is_about(EntryCategory::Decision)
            }
        }
    }
}

impl EntryCategory {
    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Allowed => Self::Allowed,
            Verdict::ApprovalRequired => Self::Held,
            _ => Self::Refused,
        }
    }
}
