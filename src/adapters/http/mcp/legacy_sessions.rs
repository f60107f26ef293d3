//! What this replica remembers of legacy callers. No request fails for want of it: a forgotten log
//! level is `info`, and a cancellation that reaches another replica is ignored, as MCP allows.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::http::HeaderMap;
use hashlink::LruCache;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::adapters::http::shared::header;
use crate::adapters::mcp::protocol::{LogLevel, SESSION_HEADER};
use crate::domain::primitives::{ConnectionId, Json};
use crate::domain::tools::InputKinds;

const MAX_REMEMBERED: usize = 10_000;
/// Ours have up to 40 bytes.
const MAX_REMEMBERED_ID_BYTES: usize = 128;

/// The caller chooses the id, so it counts only within the caller's own connection.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LegacySessionKey {
    connection: ConnectionId,
    id: String,
}

impl LegacySessionKey {
    pub fn new(connection: ConnectionId, headers: &HeaderMap) -> Self {
        Self { connection, id: header::single(headers, SESSION_HEADER).unwrap_or_default().into() }
    }

    /// It ends in what its client can be asked, so that any replica knows that.
    pub fn new_id(kinds: InputKinds) -> String {
        let letters = [(kinds.elicitation, ".e"), (kinds.sampling, ".s")]
            .map(|(can, it)| if can { it } else { "" });
        format!("{}{}", Uuid::new_v4(), letters.concat())
    }

    pub fn input_kinds(&self) -> InputKinds {
        InputKinds { elicitation: self.id.contains(".e"), sampling: self.id.ends_with(".s") }
    }
}

/// A session and a request id.
type RunningCallKey = (LegacySessionKey, String);

pub struct LegacyMcpSessions {
    log_levels: Mutex<LruCache<LegacySessionKey, LogLevel>>,
    /// A serial number tells apart the calls that share a key.
    calls: Mutex<HashMap<RunningCallKey, Vec<(u64, CancellationToken)>>>,
    serial: AtomicU64,
}

impl Default for LegacyMcpSessions {
    fn default() -> Self {
        Self {
            log_levels: Mutex::new(LruCache::new(MAX_REMEMBERED)),
            calls: Mutex::default(),
            serial: AtomicU64::default(),
        }
    }
}

impl LegacyMcpSessions {
    pub fn set_log_level(&self, session: LegacySessionKey, level: LogLevel) {
        if session.id.len() <= MAX_REMEMBERED_ID_BYTES {
            self.log_levels.lock().insert(session, level);
        }
    }

    pub fn log_level(&self, session: &LegacySessionKey) -> LogLevel {
        self.log_levels.lock().get(session).copied().unwrap_or_default()
    }

    pub fn track(
        self: &Arc<Self>,
        session: LegacySessionKey,
        id: &Json,
        cancelled: CancellationToken,
    ) -> CancellationGuard {
        let (key, serial) =
            ((session, id.canonical()), self.serial.fetch_add(1, Ordering::Relaxed));
        self.calls.lock().entry(key.clone()).or_default().push((serial, cancelled));
        CancellationGuard { sessions: self.clone(), key, serial }
    }

    /// Clients that share a key and send no session id may use the same request id at once. Then
    /// nothing says whose call is meant, and none is cancelled.
    pub fn cancel(&self, session: LegacySessionKey, id: &Json) {
        let key = (session, id.canonical());
        if let Some([(_, only)]) = self.calls.lock().get(&key).map(Vec::as_slice) {
            only.cancel();
        }
    }
}

/// A call can be cancelled for as long as this lives.
pub struct CancellationGuard {
    sessions: Arc<LegacyMcpSessions>,
    key: RunningCallKey,
    serial: u64,
}

impl Drop for CancellationGuard {
    fn drop(&mut self) {
        let mut calls = self.sessions.calls.lock();
        let Some(namesakes) = calls.get_mut(&self.key) else { return };
        namesakes.retain(|(serial, _)| *serial != self.serial);
        if namesakes.is_empty() {
            calls.remove(&self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::primitives::Time;

    fn session(connection: u8, id: &str) -> LegacySessionKey {
        let connection =
            ConnectionId::new(Time::from_millis(connection.into()), Default::default());
        LegacySessionKey { connection, id: id.into() }
    }

    fn id(text: &str) -> Json {
        Json::String(text.into())
    }

    #[test]
    fn a_cancellation_needs_the_same_connection_session_and_request_id() {
        let (sessions, cancelled) = (Arc::<LegacyMcpSessions>::default(), CancellationToken::new());
        let _tracked = sessions.track(session(1, "a"), &id("x"), cancelled.clone());

        sessions.cancel(session(2, "a"), &id("x"));
        sessions.cancel(session(1, "b"), &id("x"));
        sessions.cancel(session(1, "a"), &id("y"));
        assert!(!cancelled.is_cancelled());
        sessions.cancel(session(1, "a"), &id("x"));
        assert!(cancelled.is_cancelled());
    }

    #[test]
    fn a_cancellation_that_fits_two_calls_cancels_neither() {
        let (sessions, cancelled) = (Arc::<LegacyMcpSessions>::default(), CancellationToken::new());
        let track = || sessions.track(session(1, ""), &id("x"), cancelled.clone());
        let (_first, second) = (track(), track());

        sessions.cancel(session(1, ""), &id("x"));
        assert!(!cancelled.is_cancelled());
        drop(second);
        sessions.cancel(session(1, ""), &id("x"));
        assert!(cancelled.is_cancelled());
    }

    #[test]
    fn a_log_level_is_one_sessions_own_and_the_oldest_is_forgotten() {
        let (sessions, debug) = (LegacyMcpSessions::default(), LogLevel::named("debug").unwrap());
        sessions.set_log_level(session(1, "a"), debug);
        assert_eq!(sessions.log_level(&session(1, "a")), debug);
        assert_eq!(sessions.log_level(&session(2, "a")).name(), "info");

        for other in 0..MAX_REMEMBERED {
            sessions.set_log_level(session(1, &other.to_string()), debug);
        }
        assert_eq!(sessions.log_level(&session(1, "a")).name(), "info");
    }
}
