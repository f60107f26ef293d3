use crate::domain::primitives::{ApprovalId, Digest, Time};
use crate::domain::tools::Verdict;

/// What a caller is told of its held call.
#[derive(Debug, Clone)]
pub struct HoldNotice {
    pub approval_request_id: ApprovalId,
    pub action_digest: Digest,
    pub expires_at: Time,
    pub url: String,
    pub reason: String,
    /// What a human has said about calls like this one.
    pub remark: Option<String>,
}

impl HoldNotice {
    pub fn text(&self) -> String {
        let Self { approval_request_id, expires_at, url, reason, remark, .. } = self;
        let remark = remark.as_ref().map(|remark| format!(" {remark}.")).unwrap_or_default();
        format!(
            "HELD ({}): {reason}.{remark} Nothing has run. \
             Ask the user to decide at {url} before {expires_at}. \
             Once they have approved, repeat the identical call, or call held_run with \
             approvalRequestId {approval_request_id}. A receipt was written.",
            Verdict::ApprovalRequired
        )
    }
}
