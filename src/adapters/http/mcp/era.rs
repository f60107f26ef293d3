//! Which protocol era a request speaks, and what that era demands of it.

use axum::http::HeaderMap;

use super::{error::RpcError, mcp_headers, method::McpMethod};
use crate::adapters::http::shared::header;
use crate::adapters::mcp::protocol::{
    LATEST_LEGACY, META_CAPABILITIES, META_VERSION, MODERN, OLDEST, ProtocolEra, VERSIONS,
};
use crate::domain::primitives::Json;

const VERSION_HEADER: &str = "mcp-protocol-version";
/// It came before this transport, and so is not offered, but some clients still ask for it.
const FIRST: &str = "2024-11-05";

/// A request that met the demands of its era.
#[derive(Debug)]
pub struct CheckedRequest {
    pub era: ProtocolEra,
    pub method: McpMethod,
    pub params: Json,
}

pub fn check(headers: &HeaderMap, name: &str, params: Json) -> Result<CheckedRequest, RpcError> {
    // Any one sign of the modern era is enough, so that a request with only some is refused.
    let is_modern = meta(&params, META_VERSION).is_some()
        || header::single(headers, VERSION_HEADER) == Some(MODERN)
        || name == "server/discover";
    let era = if is_modern { ProtocolEra::Modern } else { ProtocolEra::Legacy };
    match era {
        ProtocolEra::Modern => check_meta(headers, &params)?,
        // The version is settled by this very request, whatever a client puts in the header.
        ProtocolEra::Legacy if name == "initialize" => {}
        ProtocolEra::Legacy => check_version_header(headers)?,
    }
    let method = McpMethod::named(name, era).ok_or(RpcError::UnknownMethod(era))?;
    if era == ProtocolEra::Modern {
        mcp_headers::check(headers, name, method.subject(&params))?;
    }
    Ok(CheckedRequest { era, method, params })
}

pub fn check_version_header(headers: &HeaderMap) -> Result<(), RpcError> {
    match declared_version(headers)? {
        version if VERSIONS.contains(&version) || version == FIRST => Ok(()),
        version => Err(RpcError::UnsupportedVersion(version.to_owned())),
    }
}

pub fn check_batching(headers: &HeaderMap) -> Result<(), RpcError> {
    match declared_version(headers)? {
        OLDEST => Ok(()),
        _ => Err(RpcError::InvalidRequest("only protocol version 2025-03-26 has batches")),
    }
}

/// The version with which to answer `initialize`.
pub fn negotiate(requested: Option<&str>) -> &'static str {
    let mut legacy = VERSIONS.into_iter().chain([FIRST]).filter(|version| *version != MODERN);
    legacy.find(|version| Some(*version) == requested).unwrap_or(LATEST_LEGACY)
}

fn check_meta(headers: &HeaderMap, params: &Json) -> Result<(), RpcError> {
    let Some(Json::String(version)) = meta(params, META_VERSION) else {
        return Err(RpcError::MissingMeta(META_VERSION));
    };
    let Some(Json::Object(_)) = meta(params, META_CAPABILITIES) else {
        return Err(RpcError::MissingMeta(META_CAPABILITIES));
    };
    if header::single(headers, VERSION_HEADER) != Some(version) {
        return Err(RpcError::HeaderMismatch("MCP-Protocol-Version".into()));
    }
    if version == MODERN { Ok(()) } else { Err(RpcError::UnsupportedVersion(version.clone())) }
}

fn declared_version(headers: &HeaderMap) -> Result<&str, RpcError> {
    if !headers.contains_key(VERSION_HEADER) {
        return Ok(OLDEST);
    }
    header::single(headers, VERSION_HEADER)
        .ok_or(RpcError::InvalidRequest("send one MCP-Protocol-Version header, in ASCII"))
}

fn meta<'a>(params: &'a Json, key: &str) -> Option<&'a Json> {
    params.get("_meta")?.get(key)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::domain::primitives::JsonLimits;

    fn code(headers: &[(&str, &str)], method: &str, params: &Value) -> Option<i32> {
        let headers =
            headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap())).collect();
        let params = Json::parse(params.to_string().as_bytes(), JsonLimits::default()).unwrap();
        check(&headers, method, params).err().map(|error| error.code())
    }

    fn speaking(version: &str) -> Value {
        json!({ "name": "capture", "_meta": { META_VERSION: version, META_CAPABILITIES: {} } })
    }

    #[test]
    fn a_modern_request_is_told_of_its_faults_in_order() {
        let headers =
            [(VERSION_HEADER, MODERN), ("mcp-method", "tools/call"), ("mcp-name", "capture")];
        assert_eq!(code(&headers[..1], "ping", &json!({})), Some(-32602));
        assert_eq!(code(&headers[..1], "ping", &speaking("2099-01-01")), Some(-32020));
        assert_eq!(code(&[(VERSION_HEADER, "1")], "ping", &speaking("1")), Some(-32022));
        assert_eq!(code(&headers[..1], "ping", &speaking(MODERN)), Some(-32601));
        assert_eq!(code(&headers[..1], "tools/call", &speaking(MODERN)), Some(-32020));
        assert_eq!(code(&headers[..2], "tools/call", &speaking(MODERN)), Some(-32020));
        assert_eq!(code(&headers, "tools/call", &speaking(MODERN)), None);
    }

    #[test]
    fn a_legacy_request_needs_no_header_but_may_not_name_an_unknown_version() {
        assert_eq!(code(&[], "ping", &Value::Null), None);
        assert_eq!(code(&[(VERSION_HEADER, "2024-01-01")], "ping", &Value::Null), Some(-32022));
    }

    #[test]
    fn initialize_never_settles_on_the_era_that_lacks_it() {
        assert_eq!(negotiate(Some("2025-06-18")), "2025-06-18");
        assert_eq!(negotiate(Some(MODERN)), "2025-11-25");
    }
}
