//! What a connection has been handed. MCP has no session that can be trusted, so the connection
//! remembers it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::classification::Classification;
use crate::domain::primitives::{NotePath, Time};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MarkKind {
    /// It is set only where some zone is cleared lower.
    Internal,
    Confidential,
    /// Text that strangers may have written.
    Untrusted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkSource {
    Note(#[serde(deserialize_with = "NotePath::deserialize_any")] NotePath),
    Tool(String),
    /// One that the connection wrote while it had the mark.
    Workflow,
}

/// The marks that some data calls for, each with its first source.
pub type HandedData = BTreeMap<MarkKind, MarkSource>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub kind: MarkKind,
    pub source: MarkSource,
    pub at: Time,
}

/// A connection has at most one mark of each kind, and they lapse together.
#[derive(Debug, Clone, Default)]
pub struct Marks {
    pub all: Vec<Mark>,
    /// Each call moves this on.
    pub lapse_at: Time,
}

impl MarkKind {
    pub fn of(classification: Classification) -> Option<Self> {
        match classification {
            Classification::Public => None,
            Classification::Internal => Some(Self::Internal),
            Classification::Confidential => Some(Self::Confidential),
        }
    }

    pub fn classification(self) -> Classification {
        match self {
            Self::Untrusted => Classification::Public,
            Self::Internal => Classification::Internal,
            Self::Confidential => Classification::Confidential,
        }
    }

    fn data(self) -> String {
        match self {
            Self::Untrusted => "untrusted text".to_owned(),
            _ => format!("{self} data"),
        }
    }
}

impl Mark {
    /// What its connection did, as in "read Clients/Acme.md 4 minutes ago".
    pub fn describe(&self, now: Time) -> String {
        let data = self.kind.data();
        let what = match (&self.source, self.kind) {
            (MarkSource::Note(path), MarkKind::Untrusted) => format!("read {data} in {path}"),
            (MarkSource::Note(path), _) => format!("read {path}"),
            (MarkSource::Tool(tool), _) => format!("got {data} from {tool}"),
            (MarkSource::Workflow, _) => format!("read {data} back from a workflow"),
        };
        match self.at.until(now).as_secs() / 60 {
            0 => format!("{what} less than a minute ago"),
            1 => format!("{what} a minute ago"),
            minutes @ ..120 => format!("{what} {minutes} minutes ago"),
            minutes => format!("{what} {} hours ago", minutes / 60),
        }
    }

    /// The same with no names, for a connection that has since moved to a lower zone.
    pub fn describe_without_source(&self) -> String {
        format!("was handed {}", self.kind.data())
    }
}

impl Marks {
    pub fn kinds(&self) -> impl Iterator<Item = MarkKind> {
        self.all.iter().map(|mark| mark.kind)
    }

    /// Whether a mark of this kind would add nothing.
    pub fn cover(&self, kind: MarkKind) -> bool {
        self.kinds()
            .any(|has| has == kind || (kind, has) == (MarkKind::Internal, MarkKind::Confidential))
    }

    /// Those of `marks` that would add something.
    pub fn lacking(&self, mut marks: Vec<Mark>) -> Vec<Mark> {
        marks.retain(|mark| !self.cover(mark.kind));
        marks
    }

    pub fn newest(&self) -> Option<Time> {
        self.all.iter().map(|mark| mark.at).max()
    }

    pub fn have_lapsed(&self, now: Time) -> bool {
        !self.all.is_empty() && self.lapse_at <= now
    }

    /// As the connection's next call would find them.
    pub fn unless_lapsed(self, now: Time) -> Self {
        if self.have_lapsed(now) { Self::default() } else { self }
    }
}
