use serde::Serialize;

use crate::adapters::http::shared::HoldBody;
use crate::domain::primitives::CallId;
use crate::domain::tools::Verdict;

/// What Doorward adds to a result's `_meta`, or puts in an error's `data`.
#[derive(Debug, Clone, Serialize)]
pub struct ResultMeta {
    #[serde(rename = "doorward/approval", skip_serializing_if = "Option::is_none")]
    pub approval: Option<Box<HoldBody>>,
    #[serde(rename = "doorward/receipt")]
    pub receipt: ReceiptMeta,
    #[serde(rename = "doorward/notice", skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct ReceiptMeta {
    pub id: CallId,
    pub verdict: Verdict,
}
