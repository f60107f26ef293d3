//! What an upstream said, changed only where the caller's era demands it or Doorward must speak.

use axum::http::StatusCode;
use serde::Serialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::error::{INVALID_PARAMS, LEGACY_UNKNOWN_RESOURCE};
use super::result::TextContent;
use super::result_meta::ResultMeta;
use crate::adapters::mcp::protocol::{META_SERVER_INFO, ProtocolEra};
use crate::domain::primitives::{RawJsonObject, to_text};
use crate::domain::tools::CallTarget;
use crate::ports::tools::Notification;

const OUR_PREFIX: &str = "doorward/";
const MISSING_CAPABILITY: i32 = -32021;

#[derive(Serialize)]
pub struct RelayedResult {
    #[serde(flatten)]
    members: RawJsonObject,
    #[serde(rename = "_meta")]
    meta: RelayedMeta,
}

#[derive(Serialize)]
struct RelayedMeta {
    #[serde(flatten)]
    theirs: RawJsonObject,
    #[serde(flatten)]
    ours: ResultMeta,
}

/// `None` if the result is of a type that the caller's era lacks, such as `input_required`.
pub fn result(
    mut members: RawJsonObject,
    era: ProtocolEra,
    target: &CallTarget,
    meta: ResultMeta,
) -> Option<RelayedResult> {
    let mut theirs = members.remove("_meta").and_then(|meta| object(&meta)).unwrap_or_default();
    theirs.retain(|key, _| !is_ours(key));
    let kind = members.get("resultType").and_then(|kind| serde_json::from_str(kind.get()).ok());
    let is_complete = kind.is_none_or(|kind: String| kind == "complete");
    match era {
        ProtocolEra::Legacy if !is_complete => return None,
        ProtocolEra::Legacy => {
            members.retain(|key, _| !matches!(key.as_str(), "resultType" | "ttlMs" | "cacheScope"));
            theirs.remove(META_SERVER_INFO);
            // As its `outputSchema` was listed.
            if let Some(value) =
                members.get_mut("structuredContent").filter(|it| !it.get().starts_with('{'))
            {
                *value = raw(&RawJsonObject::from([("result".to_owned(), value.clone())]));
            }
        }
        ProtocolEra::Modern => {
            if is_complete {
                members.insert("resultType".into(), raw(&"complete"));
            }
            let is_cacheable = is_complete && matches!(target, CallTarget::Resource(_));
            if is_cacheable {
                members.entry("ttlMs".into()).or_insert_with(|| raw(&0));
            }
            // A shared cache would hand it to callers whom policy refuses.
            if is_cacheable || members.contains_key("cacheScope") {
                members.insert("cacheScope".into(), raw(&"private"));
            }
        }
    }
    // Clients show their model the content, and seldom `_meta`.
    if let (Some(notice), Some(content)) = (&meta.notice, members.get_mut("content"))
        && let Ok(mut blocks) = serde_json::from_str::<Vec<Box<RawValue>>>(content.get())
    {
        blocks.push(raw(&TextContent::new(notice.into())));
        *content = raw(&blocks);
    }
    Some(RelayedResult { members, meta: RelayedMeta { theirs, ours: meta } })
}

pub fn error(
    mut error: RawJsonObject,
    era: ProtocolEra,
    target: &CallTarget,
) -> (StatusCode, RawJsonObject) {
    remove_forgeries(&mut error, "data");
    let code = error.get("code").and_then(|code| code.get().parse().ok());
    match (era, code, target) {
        (ProtocolEra::Modern, Some(MISSING_CAPABILITY), _) => {
            return (StatusCode::BAD_REQUEST, error);
        }
        (ProtocolEra::Modern, Some(LEGACY_UNKNOWN_RESOURCE), CallTarget::Resource(uri)) => {
            error.insert("code".into(), raw(&INVALID_PARAMS));
            error.entry("data".into()).or_insert_with(|| raw(&json!({ "uri": uri })));
        }
        _ => {}
    }
    (StatusCode::OK, error)
}

pub fn notification(notification: Notification) -> String {
    let (method, mut params) = match notification {
        Notification::Progress(params) => ("notifications/progress", params),
        Notification::Log(params) => ("notifications/message", params),
    };
    remove_forgeries(&mut params, "_meta");
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{}}}"#, to_text(&params))
}

fn remove_forgeries(message: &mut RawJsonObject, member: &str) {
    let Some(value) = message.get_mut(member).filter(|value| value.get().starts_with('{')) else {
        return;
    };
    let mut members = object(value).unwrap_or_default();
    if members.is_empty() || members.keys().any(|key| is_ours(key)) {
        members.retain(|key, _| !is_ours(key));
        *value = raw(&members);
    }
}

/// In any letter case, since some clients match keys so.
fn is_ours(key: &str) -> bool {
    key.get(..OUR_PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(OUR_PREFIX))
}

fn object(value: &RawValue) -> Option<RawJsonObject> {
    serde_json::from_str(value.get()).ok()
}

fn raw(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::adapters::http::mcp::result_meta::ReceiptMeta;
    use crate::domain::primitives::{CallId, Time};
    use crate::domain::tools::Verdict;

    fn meta() -> ResultMeta {
        let id = CallId::new(Time::from_millis(0), Default::default());
        ResultMeta {
            notice: None,
            approval: None,
            receipt: ReceiptMeta { id, verdict: Verdict::Allowed },
        }
    }

    fn resource() -> CallTarget {
        CallTarget::Resource("a://b".into())
    }

    fn relay(sent: &str, era: ProtocolEra) -> Option<String> {
        let result = result(serde_json::from_str(sent).unwrap(), era, &resource(), meta())?;
        Some(to_text(&result).replace(&to_text(&meta().receipt), "RECEIPT"))
    }

    fn relay_error(sent: &Value, era: ProtocolEra) -> (u16, Value) {
        let (status, error) =
            error(serde_json::from_str(&sent.to_string()).unwrap(), era, &resource());
        (status.as_u16(), serde_json::to_value(error).unwrap())
    }

    #[test]
    fn a_result_keeps_its_bytes_and_its_meta_but_no_key_of_ours() {
        let sent = r#"{"x":{"b": 1.50,"a":1e400},
            "_meta":{"k":[ 1 ],"doorward\/receipt":0,"Doorward/approval":0}}"#;
        assert_eq!(
            relay(sent, ProtocolEra::Legacy).unwrap(),
            r#"{"x":{"b": 1.50,"a":1e400},"_meta":{"k":[ 1 ],"doorward/receipt":RECEIPT}}"#
        );
    }

    #[test]
    fn each_era_gets_its_own_fields_and_a_resource_is_never_cached_publicly() {
        let meta = r#""_meta":{"doorward/receipt":RECEIPT}"#;
        let modern = |ttl| {
            format!(r#"{{"cacheScope":"private","resultType":"complete","ttlMs":{ttl},{meta}}}"#)
        };
        let public = r#"{"resultType":"complete","ttlMs":9,"cacheScope":"public"}"#;
        assert_eq!(relay("{}", ProtocolEra::Modern), Some(modern(0)));
        assert_eq!(relay(public, ProtocolEra::Modern), Some(modern(9)));
        assert_eq!(relay(public, ProtocolEra::Legacy), Some(format!("{{{meta}}}")));
    }

    #[test]
    fn only_a_modern_caller_is_asked_for_input() {
        let sent = r#"{"resultType":"input_required"}"#;
        assert_eq!(
            relay(sent, ProtocolEra::Modern).unwrap(),
            r#"{"resultType":"input_required","_meta":{"doorward/receipt":RECEIPT}}"#
        );
        assert_eq!(relay(sent, ProtocolEra::Legacy), None);
    }

    #[test]
    fn an_error_follows_the_callers_era_and_cannot_forge_a_receipt() {
        let lacking = json!({"code": -32021, "data": {"a": 1}});
        assert_eq!(relay_error(&lacking, ProtocolEra::Modern), (400, lacking.clone()));
        assert_eq!(relay_error(&lacking, ProtocolEra::Legacy), (200, lacking));
        assert_eq!(
            relay_error(&json!({"code": -32002}), ProtocolEra::Modern),
            (200, json!({"code": -32602, "data": {"uri": "a://b"}}))
        );
        assert_eq!(
            relay_error(&json!({"code": 1, "data": {"doorward/receipt": 0}}), ProtocolEra::Legacy),
            (200, json!({"code": 1, "data": {}}))
        );
    }
}
