//! Entries as a person skims them.

use serde::Deserialize;

use super::{call_records::NoteRef, head::LedgerRow};
use crate::domain::access::Classification;
use crate::domain::approvals::{ApprovalChoice, CloseReason};
use crate::domain::oauth::RevocationCause;
use crate::domain::primitives::{
    ApprovalId, CallId, ConnectionId, Principal, RuleName, Time, ZoneName,
};
use crate::domain::tools::{Outcome, Verdict};

/// The fields that entries share. It is read loosely, so that it outlives new events.
#[derive(Debug, Clone, Deserialize)]
pub struct EntrySummary {
    pub index: u64,
    pub time: Time,
    pub event: String,
    pub call: Option<CallId>,
    pub approval: Option<ApprovalId>,
    pub connection: Option<ConnectionId>,
    pub principal: Option<Principal>,
    pub zone: Option<ZoneName>,
    pub by: Option<Principal>,
    pub tool: Option<String>,
    pub verdict: Option<Verdict>,
    pub rule: Option<RuleName>,
    pub outcome: Option<Outcome>,
    pub decision: Option<ApprovalChoice>,
    pub cause: Option<RevocationCause>,
    pub why: Option<CloseReason>,
    pub more_notes: Option<u64>,
    /// How many refusals past the flood limit it stands for.
    pub count: Option<u64>,
    #[serde(default)]
    pub notes: Vec<NoteRef>,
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

/// An entry passes if it meets every condition that is set.
#[derive(Debug, Default, PartialEq)]
pub struct EntryFilter {
    pub topic: Option<EntryCategory>,
    pub connection: Option<ConnectionId>,
    /// A part of the name of whom the entry is about, or of who made the change or the decision.
    pub who: String,
    /// A part of the tool's name.
    pub tool: String,
}

impl EntrySummary {
    pub fn read(row: &LedgerRow) -> Option<Self> {
        let mut summary: Self = serde_json::from_slice(&row.line).ok()?;
        // An intent's notes are only a forecast, which its outcome replaces.
        summary.notes.retain(|_| summary.verdict.is_none());
        Some(summary)
    }

    /// The verdict that this entry gives, and to how many calls.
    pub fn verdicts(&self) -> Option<(Verdict, u64)> {
        let throttled = self.count.map(|count| (Verdict::RateLimited, count));
        self.verdict.map(|verdict| (verdict, 1)).or(throttled)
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
                self.notes.iter().any(|note| note.classification == Classification::Confidential)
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

impl EntryFilter {
    pub fn passes(&self, summary: &EntrySummary) -> bool {
        let mut names = summary.principal.iter().chain(&summary.by);
        !summary.is_routine()
            && self.topic.is_none_or(|topic| summary.is_about(topic))
            && self.connection.is_none_or(|connection| summary.connection == Some(connection))
            && (self.who.is_empty() || names.any(|name| has_part(name.as_str(), &self.who)))
            && has_part(summary.tool.as_deref().unwrap_or_default(), &self.tool)
    }
}

fn has_part(name: &str, part: &str) -> bool {
    part.is_empty() || name.to_lowercase().contains(&part.to_lowercase())
}
