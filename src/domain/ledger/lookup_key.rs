//! The two columns by which the database finds an entry.

use crate::domain::approvals::ApprovalChoice;

/// The id of the call, approval or passkey that an entry is about, and the kind of entry. A ledger
/// holds each part once.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LedgerLookupKey {
    pub about: Option<String>,
    pub part: String,
}

impl LedgerLookupKey {
    /// From an entry's own fields, so that a verifier can work it out again from the line.
    pub fn new(
        event: &str,
        about: Option<String>,
        decision: Option<ApprovalChoice>,
        ordinal: Option<usize>,
    ) -> Self {
        // A call may have many entries of notes, a withdrawal follows an approval, and a quorum has several.
        let part = match (decision, ordinal) {
            (Some(ApprovalChoice::Deny), _) => "approval.denied".to_owned(),
            (_, Some(ordinal)) => format!("{event}.{ordinal}"),
            _ => event.to_owned(),
        };
        Self { about: about.filter(|_| event != "call.notes"), part }
    }
}
