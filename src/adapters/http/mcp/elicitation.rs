//! Offers a held call's link to a client that can open one. The client's answer says only that the
//! link was opened: it is dropped unread, and never counts as an approval.

use serde_json::{Value, json};

use super::result_meta::ResultMeta;
use crate::adapters::mcp::protocol::META_CAPABILITIES;
use crate::domain::approvals::HoldNotice;
use crate::domain::primitives::{Json, JsonObject};

const RESPONSES: &str = "inputResponses";
const OURS: &str = "doorward_approval";

/// Whether to offer the link: the client has declared that it can, and has not just been offered it.
pub fn is_wanted(params: &mut JsonObject) -> bool {
    let was_offered =
        params.get_mut(RESPONSES).and_then(|responses| responses.take(OURS)).is_some();
    if was_offered {
        params.remove(RESPONSES);
    }
    let declared = || params.get("_meta")?.get(META_CAPABILITIES)?.get("elicitation")?.get("url");
    !was_offered && matches!(declared(), Some(Json::Object(_)))
}

pub fn offer(hold: &HoldNotice, meta: &ResultMeta) -> Value {
    let message = format!("This call waits for your decision: {}.", hold.reason);
    let params = json!({ "mode": "url", "url": hold.url, "message": message });
    json!({
        "resultType": "input_required",
        "inputRequests": { OURS: { "method": "elicitation/create", "params": params } },
        "_meta": meta,
    })
}
