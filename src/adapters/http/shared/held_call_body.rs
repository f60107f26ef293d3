use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::approvals::HoldNotice;

/// What a caller is told of its held call.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Hold)]
pub struct HoldBody {
    approval_request_id: String,
    action_digest: String,
    #[schema(format = DateTime)]
    expires_at: String,
    url: String,
}

impl From<&HoldNotice> for HoldBody {
    fn from(hold: &HoldNotice) -> Self {
        Self {
            approval_request_id: hold.approval_request_id.to_string(),
            action_digest: hold.action_digest.to_string(),
            expires_at: hold.expires_at.to_string(),
            url: hold.url.clone(),
        }
    }
}
