//! JSON-RPC, as a client writes and reads it.

use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::domain::primitives::{JsonObject, RawJsonObject, to_text};

pub const METHOD_NOT_FOUND: i64 = -32601;
const INTERNAL_ERROR: i64 = -32603;
pub const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// A request's `result`, or its `error`.
pub type UpstreamResponse = Result<RawJsonObject, RawJsonObject>;

pub struct OutgoingRequest {
    pub id: u64,
    /// One line of JSON.
    pub body: String,
    /// The headers that repeat parts of the body. Only a modern request has any.
    pub mirrored: HeaderMap,
    /// The trace context in `_meta`, as headers.
    pub trace: HeaderMap,
}

/// A request being written. Its `params` are added one by one, so that arguments are copied once.
pub struct RequestBuilder {
    id: u64,
    body: String,
}

impl RequestBuilder {
    pub fn new(id: u64, method: &'static str) -> Self {
        Self { id, body: format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{"#) }
    }

    pub fn add(&mut self, key: &str, value: &impl Serialize) {
        self.add_verbatim(key, &to_text(value));
    }

    pub fn add_verbatim(&mut self, key: &str, json: &str) {
        let comma = if self.body.ends_with('{') { "" } else { "," };
        // Room for what usually follows, so that large arguments are not moved again.
        self.body.reserve(json.len() + 512);
        self.body.extend([comma, &to_text(&key), ":", json]);
    }

    pub fn finish(mut self, mirrored: HeaderMap) -> OutgoingRequest {
        self.body.push_str("}}");
        OutgoingRequest { id: self.id, body: self.body, mirrored, trace: HeaderMap::new() }
    }
}

pub fn cancellation(id: u64) -> String {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
        .to_string()
}

/// A message from an upstream.
#[derive(Debug)]
pub enum UpstreamMessage {
    /// With no `id`, it is about a request that the upstream did not read.
    Answer {
        id: Option<u64>,
        answer: UpstreamResponse,
    },
    /// It bears the id of a request, but is no answer.
    Garbled {
        id: u64,
    },
    Question(UpstreamQuestion),
    Progress(RawJsonObject),
    Log(RawJsonObject),
    ListChanged,
    Other,
    /// With its URI.
    ResourceUpdated(String),
}

#[derive(Deserialize)]
struct UpstreamEnvelope<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<String>,
    params: Option<RawJsonObject>,
    result: Option<RawJsonObject>,
    error: Option<RawJsonObject>,
}

#[derive(Deserialize)]
struct RpcRoutingFields {
    id: u64,
    method: Option<String>,
}

impl UpstreamMessage {
    pub fn read(bytes: &[u8]) -> Self {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let Ok(UpstreamEnvelope { id, method, params, result, error }) =
            serde_json::from_slice(bytes)
        else {
            return match serde_json::from_slice(bytes) {
                Ok(RpcRoutingFields { id, method: None }) => Self::Garbled { id },
                _ => Self::Other,
            };
        };
        match (method, id) {
            (Some(method), Some(id)) => Self::Question(UpstreamQuestion {
                id: id.to_owned(),
                method,
                params: params.unwrap_or_default(),
            }),
            (Some(method), None) => Self::notification(&method, params.unwrap_or_default()),
            (None, id) => Self::answer(id.and_then(|id| id.get().parse().ok()), result, error),
        }
    }

    fn answer(
        id: Option<u64>,
        result: Option<RawJsonObject>,
        error: Option<RawJsonObject>,
    ) -> Self {
        match (result, error) {
            (Some(result), None) => Self::Answer { id, answer: Ok(result) },
            (None, Some(error)) if code(&error).is_some() => {
                Self::Answer { id, answer: Err(error) }
            }
            _ => id.map_or(Self::Other, |id| Self::Garbled { id }),
        }
    }

    fn notification(method: &str, params: RawJsonObject) -> Self {
        match method {
            "notifications/progress" => Self::Progress(params),
            "notifications/message" => Self::Log(params),
            "notifications/resources/updated" => {
                member(&params, "uri").map_or(Self::Other, Self::ResourceUpdated)
            }
            _ if method.ends_with("/list_changed") => Self::ListChanged,
            _ => Self::Other,
        }
    }
}

/// A request that an upstream of the older era makes of its client.
#[derive(Debug)]
pub struct UpstreamQuestion {
    pub id: Box<RawValue>,
    pub method: String,
    pub params: RawJsonObject,
}

impl UpstreamQuestion {
    pub fn response(id: &RawValue, answer: Result<JsonObject, &str>) -> String {
        let (key, value) = match answer {
            Ok(result) => ("result", json!(result)),
            Err(why) => ("error", json!({"code": INTERNAL_ERROR, "message": why})),
        };
        json!({"jsonrpc": "2.0", "id": id, key: value}).to_string()
    }

    /// When there is no client to ask.
    pub fn answer_alone(&self) -> String {
        let error = json!({"code": METHOD_NOT_FOUND, "message": "Doorward cannot pass this on: `relay` must name it, the client must take it, and \
            with several callers the upstream may need `isolation`"});
        match self.method.as_str() {
            "ping" => json!({"jsonrpc": "2.0", "id": self.id, "result": {}}),
            _ => json!({"jsonrpc": "2.0", "id": self.id, "error": error}),
        }
        .to_string()
    }

    pub fn is_for_a_client(&self) -> bool {
        self.method != "ping"
    }
}

pub fn member<T: DeserializeOwned>(object: &RawJsonObject, key: &str) -> Option<T> {
    serde_json::from_str(object.get(key)?.get()).ok()
}

pub fn code(error: &RawJsonObject) -> Option<i64> {
    member(error, "code")
}

/// Gives only the code: an error's message is the upstream's own text, and may hold content.
pub fn rejection(method: &str, error: &RawJsonObject) -> String {
    format!("answered `{method}` with the error {}", code(error).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_keeps_its_members_as_they_were_sent() {
        let read = UpstreamMessage::read(br#"{"result":{"x":[1.50, 9007199254740993]},"id":7}"#);
        let UpstreamMessage::Answer { id: Some(7), answer: Ok(result) } = read else {
            panic!("{read:?}")
        };
        assert_eq!(result["x"].get(), "[1.50, 9007199254740993]");
    }

    #[test]
    fn a_malformed_answer_is_laid_at_the_door_of_its_request() {
        for rest in ["", r#","result":5"#, r#","error":{}"#, r#","result":{},"error":{"code":1}"#] {
            let read = UpstreamMessage::read(format!(r#"{{"id":7{rest}}}"#).as_bytes());
            assert!(matches!(read, UpstreamMessage::Garbled { id: 7 }), "{rest}");
        }
    }

    #[test]
    fn a_ping_is_answered_and_other_questions_are_refused() {
        let reply = |method: &str| {
            let read = UpstreamMessage::read(
                json!({ "id": "a", "method": method }).to_string().as_bytes(),
            );
            let UpstreamMessage::Question(question) = read else { panic!("{read:?}") };
            let reply = question.answer_alone();
            serde_json::from_str::<serde_json::Value>(&reply).unwrap()
        };
        assert_eq!(reply("ping"), json!({ "jsonrpc": "2.0", "id": "a", "result": {} }));
        assert_eq!(reply("roots/list")["error"]["code"], METHOD_NOT_FOUND);
    }
}
