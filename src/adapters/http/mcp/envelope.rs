//! One incoming JSON-RPC message, before anything about MCP is asked of it.

use crate::domain::primitives::Json;

#[derive(Debug)]
pub enum RpcEnvelope {
    /// `params` is an object, or null if there were none.
    Request { id: Json, method: String, params: Json },
    /// `notifications/cancelled`, with the id of the request that it names.
    Cancellation { of: Json },
    /// To a request of ours. It has no `result` if it is an error.
    Response { id: Json, result: Option<Json> },
    /// Any other notification.
    OneWay,
}

#[derive(Debug)]
pub struct MalformedMessage {
    /// Null unless the message had a usable id.
    pub id: Json,
    pub why: &'static str,
}

impl RpcEnvelope {
    pub fn open(mut message: Json) -> Result<Self, MalformedMessage> {
        let is_response = message.get("result").is_some() != message.get("error").is_some();
        let id = message.take("id");
        let expects_answer = id.is_some();
        let id =
            id.filter(|id| matches!(id, Json::String(_) | Json::Number(_))).unwrap_or_default();
        if message.get("jsonrpc").and_then(Json::as_str) != Some("2.0") {
            return Err(MalformedMessage {
                id,
                why: r#"a message is an object with "jsonrpc": "2.0""#,
            });
        }
        let method = match message.take("method") {
            Some(Json::String(method)) => method,
            None if is_response => {
                return Ok(Self::Response { id, result: message.take("result") });
            }
            _ => return Err(MalformedMessage { id, why: "`method` must be a string" }),
        };
        let mut params = message.take("params").unwrap_or_default();
        if !matches!(params, Json::Object(_) | Json::Null) {
            return Err(MalformedMessage { id, why: "`params` must be an object" });
        }
        match id {
            _ if !expects_answer && method == "notifications/cancelled" => {
                Ok(Self::Cancellation { of: params.take("requestId").unwrap_or_default() })
            }
            _ if !expects_answer => Ok(Self::OneWay),
            Json::Null => Err(MalformedMessage { id, why: "`id` must be a string or a number" }),
            _ => Ok(Self::Request { id, method, params }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::primitives::JsonLimits;
    use crate::domain::testing::fuzz;

    fn open(text: &str) -> Result<RpcEnvelope, MalformedMessage> {
        RpcEnvelope::open(Json::parse(text.as_bytes(), JsonLimits::default()).unwrap())
    }

    #[test]
    fn notifications_and_responses_are_not_answered() {
        assert!(matches!(open(r#"{"jsonrpc":"2.0","method":"a"}"#), Ok(RpcEnvelope::OneWay)));
        assert!(matches!(
            open(r#"{"jsonrpc":"2.0","id":1,"result":{}}"#),
            Ok(RpcEnvelope::Response { .. })
        ));
    }

    #[test]
    fn a_malformed_message_keeps_a_usable_id_as_written() {
        for (text, id) in [
            (r#"{"id":18446744073709551617,"method":"ping"}"#, "18446744073709551617"),
            (r#"{"jsonrpc":"2.0","id":"a","method":"ping","params":[]}"#, r#""a""#),
            (r#"{"jsonrpc":"2.0","id":1}"#, "1"),
            (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, "null"),
            (r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, "null"),
            ("7", "null"),
        ] {
            assert_eq!(open(text).unwrap_err().id.canonical(), id, "{text}");
        }
    }

    const MESSAGES: &[&str] = &[
        r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"a","arguments":{}}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"a"}}"#,
        r#"{"jsonrpc":"2.0","id":"a","result":null}"#,
    ];

    proptest::proptest! {
        #![proptest_config(fuzz::config())]

        #[test]
        fn fuzzed_messages_are_requests_exactly_when_json_rpc_says_so(text in fuzz::mangled(MESSAGES)) {
            if let Ok(message) = Json::parse(text.as_bytes(), JsonLimits::default()) {
                let sent = message.to_value();
                let is_request = sent["jsonrpc"] == "2.0"
                    && sent["method"].is_string()
                    && (sent["id"].is_string() || sent["id"].is_number())
                    && (sent["params"].is_object() || sent["params"].is_null());
                match RpcEnvelope::open(message) {
                    Ok(RpcEnvelope::Request { id, .. }) => assert!(is_request && id.to_value() == sent["id"]),
                    _ => assert!(!is_request),
                }
            }
        }
    }
}
