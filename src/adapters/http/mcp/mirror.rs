//! The headers that repeat parts of a modern request. A proxy may have acted on them, so they must
//! say what the body says.

use axum::http::HeaderMap;
use base64::{Engine, engine::general_purpose::STANDARD};

use super::error::RpcError;
use crate::adapters::http::header;

pub fn check(headers: &HeaderMap, method: &str, subject: Option<&str>) -> Result<(), RpcError> {
    if header::single(headers, "mcp-method") != Some(method) {
        return Err(RpcError::HeaderMismatch("Mcp-Method"));
    }
    match (subject, header::single(headers, "mcp-name")) {
        (None, _) => Ok(()),
        (Some(subject), Some(sent)) if spells(sent, subject) => Ok(()),
        _ => Err(RpcError::HeaderMismatch("Mcp-Name")),
    }
}

fn spells(sent: &str, value: &str) -> bool {
    match sent.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => STANDARD.decode(encoded).is_ok_and(|bytes| bytes == value.as_bytes()),
        None => sent == value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_encoded_name_is_decoded_strictly() {
        assert!(spells("=?base64?Y2Fmw6k=?=", "café"));
        for sent in ["=?base64?Y2Fmw6k?=", "=?base64?Y2Fm w6k=?=", "=?base64?Y2Fmw6l=?="] {
            assert!(!spells(sent, "café") && !spells(sent, sent), "{sent}");
        }
    }
}
