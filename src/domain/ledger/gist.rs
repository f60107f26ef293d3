//! Entries as a person skims them.

use serde::Deserialize;

use super::{entry::NoteMark, head::Row};
use crate::domain::{
    approval::{Choice, Closing},
    authorization::family::Ending,
    classification::Classification,
    execution::Outcome,
    id::{ApprovalId, CallId, ConnectionId},
    name::{Principal, RuleName, ZoneName},
    time::Time,
    verdict::Verdict,
};

/// The fields that entries share. It is read loosely, so that it outlives new events.
#[derive(Debug, Clone, Deserialize)]
pub struct Gist {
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
    pub decision: Option<Choice>,
    pub cause: Option<Ending>,
    pub why: Option<Closing>,
    pub more_notes: Option<u64>,
    /// How many refusals past the flood limit it stands for.
    pub count: Option<u64>,
    #[serde(default)]
    pub notes: Vec<NoteMark>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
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
pub struct FeedFilter {
    pub topic: Option<Topic>,
    pub connection: Option<ConnectionId>,
    /// A part of the name of whom the entry is about, or of who made the change or the decision.
    pub who: String,
    /// A part of the tool's name.
    pub tool: String,
}

impl Gist {
    pub fn read(row: &Row) -> Option<Self> {
        let mut gist: Self = serde_json::from_slice(&row.line).ok()?;
        // An intent's notes are only a forecast, which its outcome replaces.
        gist.notes.retain(|_| gist.verdict.is_none());
        Some(gist)
    }

    /// The verdict that this entry gives, and to how many calls.
    pub fn verdicts(&self) -> Option<(Verdict, u64)> {
        let throttled = self.count.map(|count| (Verdict::RateLimited, count));
        self.verdict.map(|verdict| (verdict, 1)).or(throttled)
    }

    /// A success that only echoes its intent. Feeds leave it to the call's own page.
    pub fn is_routine(&self) -> bool {
        self.event == "call.notes"
            || self.outcome == Some(Outcome::Ok) && !self.is_about(Topic::Confidential)
    }

    pub fn is_about(&self, topic: Topic) -> bool {
        match topic {
            Topic::Allowed | Topic::Held | Topic::Refused => {
                self.verdicts().is_some_and(|(verdict, _)| Topic::of(verdict) == topic)
            }
            Topic::Failed => self.outcome.is_some_and(|outcome| outcome != Outcome::Ok),
            Topic::Decision => self.event.starts_with("approval."),
            Topic::Confidential => {
                self.notes.iter().any(|note| note.classification == Classification::Confidential)
            }
            Topic::Change => !self.event.starts_with("call.") && !self.is_about(Topic::Decision),
        }
    }
}

impl Topic {
    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Allowed => Self::Allowed,
            Verdict::ApprovalRequired => Self::Held,
            _ => Self::Refused,
        }
    }
}

impl FeedFilter {
    pub fn passes(&self, gist: &Gist) -> bool {
        let mut names = gist.principal.iter().chain(&gist.by);
        !gist.is_routine()
            && self.topic.is_none_or(|topic| gist.is_about(topic))
            && self.connection.is_none_or(|connection| gist.connection == Some(connection))
            && (self.who.is_empty() || names.any(|name| has_part(name.as_str(), &self.who)))
            && has_part(gist.tool.as_deref().unwrap_or_default(), &self.tool)
    }
}

fn has_part(name: &str, part: &str) -> bool {
    part.is_empty() || name.to_lowercase().contains(&part.to_lowercase())
}
