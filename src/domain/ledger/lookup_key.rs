//! The two columns by which the database finds an entry.

use crate::domain::primitives::{ApprovalId, CallId};

/// The id of the call or approval that an entry is about, and the kind of entry. A ledger
/// holds each part once.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LookupKey {
    pub about: Option<String>,
    pub part: String,
}

impl LookupKey {
    /// From an entry's own fields, so that a verifier can work it out again from the line.
    pub fn new(
        event: &str,
        call: Option<CallId>,
        approval: Option<ApprovalId>,
        denies: bool,
    ) -> Self {
        // A call may have many entries of notes, and a withdrawal follows an approval.
        let about = call.map(|id| id.to_string()).or(approval.map(|id| id.to_string()));
        let about = about.filter(|_| event != "call.notes");
        Self { about, part: if denies { "approval.denied" } else { event }.to_owned() }
    }
}
