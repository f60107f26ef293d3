//! The little that the bridge must know of a message. Ids are kept in their canonical form.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::adapters::mcp::client::member;
use crate::adapters::mcp::protocol::META_VERSION;
use crate::domain::primitives::{Json, JsonLimits, RawJsonObject};

const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;
const INTERNAL_ERROR: i64 = -32603;
const NO_ID: &str = "null";

/// A line from the client: one message, or a batch.
#[derive(Default)]
pub struct BridgeClientMessage {
    pub body: Bytes,
    /// Of the requests in it.
    pub ids: Vec<String>,
    /// This and `params` are empty for a batch.
    pub method: String,
    pub params: RawJsonObject,
}

/// A message or a batch from the server.
pub struct BridgeServerMessage {
    pub line: String,
    /// The ids of the requests that it answers.
    pub answers: Vec<String>,
    /// An error about a request whose id the server did not get to read.
    pub stray_error: Option<String>,
}

#[derive(Deserialize)]
struct BridgeRpcEnvelope<'a> {
    jsonrpc: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    params: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

impl BridgeClientMessage {
    /// `None` for a blank line. The error is the line to answer with.
    pub fn read(bytes: Vec<u8>) -> Result<Option<Self>, String> {
        let malformed = || error(NO_ID, PARSE_ERROR, "send one JSON-RPC message a line, in UTF-8");
        let text = String::from_utf8(bytes).map_err(|_| malformed())?;
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return Ok(None);
        }
        let envelopes = envelopes(text).ok_or_else(malformed)?;
        let requests = envelopes.iter().filter(|it| it.result.is_none() && it.error.is_none());
        let single = envelopes.first().filter(|_| !is_batch(text));
        Ok(Some(Self {
            body: Bytes::from(text.to_owned()),
            ids: requests.filter_map(|request| request.id.map(canonical)).collect(),
            method: single.and_then(|it| parsed(it.method?)).unwrap_or_default(),
            params: single.and_then(|it| parsed(it.params?)).unwrap_or_default(),
        }))
    }

    pub fn is_initialize(&self) -> bool {
        self.method == "initialize"
    }

    /// The protocol version that it names, as only a message of the modern era does.
    pub fn own_version(&self) -> Option<String> {
        member(&member(&self.params, "_meta")?, META_VERSION)
    }

    /// The id of the request that it cancels.
    pub fn cancels(&self) -> Option<String> {
        let id = self.params.get("requestId").filter(|_| self.method == "notifications/cancelled");
        id.map(|id| canonical(id))
    }
}

impl BridgeServerMessage {
    /// `None` for anything that is not JSON-RPC.
    pub fn read(text: &str) -> Option<Self> {
        let text = text.trim();
        let envelopes = envelopes(text).filter(|all| all.iter().all(|it| it.jsonrpc.is_some()))?;
        let answers = envelopes.iter().filter(|it| it.method.is_none());
        let stray = envelopes.first().filter(|it| it.id.is_none() && !is_batch(text));
        // In JSON, a line break can only be spacing.
        let on_one_line = |json: &str| json.replace(['\r', '\n'], " ");
        Some(Self {
            line: on_one_line(text),
            answers: answers.filter_map(|answer| answer.id.map(canonical)).collect(),
            stray_error: stray.and_then(|it| it.error).map(|error| on_one_line(error.get())),
        })
    }
}

pub fn error_answer(id: &str, error: impl std::fmt::Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
}

pub fn failure(id: &str, why: &str) -> String {
    error(id, INTERNAL_ERROR, why)
}

pub fn too_long(id: Option<u64>) -> String {
    let id = id.map_or_else(|| NO_ID.to_owned(), |id| id.to_string());
    error(&id, INVALID_REQUEST, "the message is too long, and was not sent")
}

fn error(id: &str, code: i64, message: &str) -> String {
    error_answer(id, json!({ "code": code, "message": message }))
}

fn envelopes(text: &str) -> Option<Vec<BridgeRpcEnvelope<'_>>> {
    if is_batch(text) {
        return serde_json::from_str(text).ok();
    }
    serde_json::from_str(text).ok().map(|envelope| vec![envelope])
}

fn is_batch(text: &str) -> bool {
    text.starts_with('[')
}

fn parsed<T: serde::de::DeserializeOwned>(raw: &RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}

fn canonical(id: &RawValue) -> String {
    Json::parse(id.get().as_bytes(), JsonLimits::default()).unwrap_or_default().canonical()
}
