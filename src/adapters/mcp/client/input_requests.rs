//! Putting an upstream's questions to a caller of the older era. An upstream of 2026-07-28 asks by its
//! result, which that caller cannot read, so we also make the next round for it.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;

use super::message::{UpstreamQuestion, member};
use crate::adapters::mcp::protocol::META_CAPABILITIES;
use crate::domain::primitives::{Json, JsonObject, RawJsonObject};
use crate::ports::tools::{CallContext, InputRelay};

#[derive(Deserialize)]
struct InputRequest {
    method: String,
    #[serde(default)]
    params: RawJsonObject,
}

impl UpstreamQuestion {
    /// The response to send, which may take as long as a human does.
    pub async fn answer(self, relay: Option<Arc<dyn InputRelay>>) -> String {
        match relay.filter(|relay| relay.kinds().cover(&self.method)) {
            Some(relay) => Self::response(&self.id, relay.ask(&self.method, self.params).await),
            None => self.answer_alone(),
        }
    }
}

/// `None` if the result is for the caller as it is. The error says why there is no answer.
pub async fn next_round(
    result: &RawJsonObject,
    context: &CallContext,
) -> Option<Result<CallContext, &'static str>> {
    let is_modern =
        context.params.get("_meta").is_some_and(|meta| meta.get(META_CAPABILITIES).is_some());
    let relay = context.relay.as_ref().filter(|_| !is_modern)?;
    member::<String>(result, "resultType").filter(|kind| kind == "input_required")?;
    let requests: BTreeMap<String, InputRequest> = member(result, "inputRequests")?;
    if requests.is_empty() || !requests.values().all(|it| relay.kinds().cover(&it.method)) {
        return None;
    }
    let (mut next, mut responses) = (context.clone(), JsonObject::new());
    for (key, InputRequest { method, params }) in requests {
        match relay.ask(&method, params).await {
            Ok(response) => responses.insert(key, Json::Object(response)),
            Err(why) => return Some(Err(why)),
        };
    }
    next.params.insert("inputResponses".to_owned(), Json::Object(responses));
    next.params.remove("requestState");
    next.params.extend(
        member(result, "requestState").map(|it| ("requestState".to_owned(), Json::String(it))),
    );
    Some(Ok(next))
}
