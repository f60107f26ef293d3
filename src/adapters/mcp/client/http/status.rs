//! What an HTTP status other than success says about a request: above all, whether it may have run.

use reqwest::{Response, StatusCode};

use super::body;
use crate::adapters::mcp::client::message;
use crate::adapters::mcp::client::message::UpstreamMessage;
use crate::adapters::mcp::client::transport::TransportError;
use crate::domain::primitives::RawJsonObject;

const MAX_REFUSAL_BYTES: usize = 1 << 20;
/// The codes with which the SDKs' transports turn a request away before any handler sees it.
const TRANSPORT_CODES: [i64; 3] = [-32000, -32001, -32600];
const STALE_PHRASES: [&str; 4] =
    ["session id", "session-id", "session not found", "not initialized"];

pub fn check(status: StatusCode) -> Result<(), TransportError> {
    if status.is_success() { Ok(()) } else { Err(failure(status)) }
}

/// The JSON-RPC error with which the request `id` was answered, or else the failure.
pub async fn refusal(
    response: Response,
    id: u64,
    had_session: bool,
) -> Result<RawJsonObject, TransportError> {
    let status = response.status();
    if let denied @ TransportError::Denied(_) = failure(status) {
        return Err(denied);
    }
    let body = body::whole(response, &body::ReplyMemoryLimiter::new(MAX_REFUSAL_BYTES))
        .await
        .unwrap_or_default();
    judge(status, &body, id, had_session)
}

fn judge(
    status: StatusCode,
    body: &[u8],
    id: u64,
    had_session: bool,
) -> Result<RawJsonObject, TransportError> {
    let error = match UpstreamMessage::read(body) {
        UpstreamMessage::Answer { id: Some(answered), answer: Err(error) } if answered == id => {
            Some(error)
        }
        _ => None,
    };
    let code = error.as_ref().and_then(message::code);
    let is_unread = code.is_none_or(|code| TRANSPORT_CODES.contains(&code));
    if had_session && is_unread && means_stale(status, body) {
        return Err(TransportError::Stale);
    }
    error.ok_or_else(|| failure(status))
}

/// The specification says 404. Servers built on the TypeScript SDK say 400, and why.
fn means_stale(status: StatusCode, body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(body).to_lowercase();
    status == StatusCode::NOT_FOUND
        || status == StatusCode::BAD_REQUEST && STALE_PHRASES.iter().any(|it| text.contains(it))
}

fn failure(status: StatusCode) -> TransportError {
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => TransportError::Denied(status),
        // These two are how a server says "done, and the result is over there".
        StatusCode::FOUND | StatusCode::SEE_OTHER => TransportError::Unanswered(format!(
            "answered HTTP {status}, and redirects are not followed"
        )),
        _ if status.is_redirection() => TransportError::Declined(format!(
            "answered HTTP {status}, and only a 307 or 308 within its own origin is followed"
        )),
        _ if status.is_client_error() => {
            TransportError::Declined(format!("answered HTTP {status}"))
        }
        _ => TransportError::Unanswered(format!("answered HTTP {status}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(status: u16, body: &str, had_session: bool) -> Option<TransportError> {
        judge(StatusCode::from_u16(status).unwrap(), body.as_bytes(), 7, had_session).err()
    }

    #[test]
    fn a_session_is_stale_only_if_there_was_one_and_no_handler_answered() {
        let unknown =
            r#"{"id":7,"error":{"code":-32000,"message":"No valid session ID provided"}}"#;
        let handled = r#"{"id":7,"error":{"code":-32603,"message":"bad session id for the shop"}}"#;
        assert_eq!(judged(404, "", true), Some(TransportError::Stale));
        assert_eq!(judged(400, unknown, true), Some(TransportError::Stale));
        assert_eq!(judged(400, handled, true), None);
        assert!(matches!(judged(404, "", false), Some(TransportError::Declined(_))));
        assert!(matches!(judged(400, "malformed", true), Some(TransportError::Declined(_))));
    }

    #[test]
    fn after_a_server_error_or_a_redirect_to_a_result_the_call_may_have_run() {
        for status in [302, 303, 500, 502] {
            assert!(matches!(
                judged(status, "session not found", true),
                Some(TransportError::Unanswered(_))
            ));
        }
        assert!(matches!(judged(307, "", true), Some(TransportError::Declined(_))));
    }
}
