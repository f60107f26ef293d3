//! A transport whose handshake is done: which era it speaks, and what the upstream declared.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::message::{RequestBuilder, UpstreamResponse, member};
use super::transport::{Transport, TransportError};
use super::{mcp_headers, message};
use crate::adapters::mcp::protocol::{
    LATEST_LEGACY, META_CAPABILITIES, META_LOG_LEVEL, META_VERSION, MODERN, ProtocolEra,
};
use crate::domain::primitives::{Json, JsonObject};

const LEGACY: [&str; 4] = [LATEST_LEGACY, "2025-06-18", "2025-03-26", "2024-11-05"];
const UNSUPPORTED_VERSION: i64 = -32022;
/// Some older servers never answer a method that they do not know.
const PROBE_WAIT: Duration = Duration::from_secs(5);

/// Over HTTP that is rare, and a server that is slow to wake is not.
const HTTP_PROBE_WAIT: Duration = Duration::from_secs(20);
const META_CLIENT: &str = "io.modelcontextprotocol/clientInfo";

impl ProtocolEra {
    /// Makes a request's `_meta`, from a caller of either era, right for this one.
    pub fn adapt(self, meta: &mut JsonObject) {
        match self {
            Self::Legacy => {
                for key in [META_VERSION, META_CAPABILITIES, META_CLIENT, META_LOG_LEVEL] {
                    meta.remove(key);
                }
            }
            Self::Modern => {
                meta.insert(META_VERSION.to_owned(), Json::String(MODERN.to_owned()));
                meta.entry(META_CAPABILITIES.to_owned()).or_insert_with(Json::empty_object);
                meta.entry(META_CLIENT.to_owned()).or_insert_with(client_info);
            }
        }
    }
}

fn client_info() -> Json {
    let members = [("name", env!("CARGO_PKG_NAME")), ("version", env!("CARGO_PKG_VERSION"))];
    Json::Object(members.map(|(key, text)| (key.to_owned(), Json::String(text.to_owned()))).into())
}

pub struct UpstreamSession {
    pub transport: Box<dyn Transport>,
    pub era: ProtocolEra,
    /// Set by the first call to find that this session is of no more use.
    pub broken: CancellationToken,
    pub instructions: Option<String>,
    capabilities: Value,
    ids: AtomicU64,
}

impl UpstreamSession {
    /// Tries the era `first`, and then the other.
    pub async fn open(
        transport: Box<dyn Transport>,
        first: ProtocolEra,
        ours: &JsonObject,
        is_http: bool,
    ) -> Result<Self, TransportError> {
        let mut session = Self {
            transport,
            era: first,
            broken: CancellationToken::new(),
            instructions: None,
            capabilities: Value::Null,
            ids: AtomicU64::new(1),
        };
        let wait = if is_http { HTTP_PROBE_WAIT } else { PROBE_WAIT };
        if first == ProtocolEra::Modern
            && tokio::time::timeout(wait, session.discover()).await.unwrap_or(Ok(false))?
        {
            return Ok(session);
        }
        match session.initialize(ours).await {
            Ok(()) => Ok(session),
            // A modern server may only have been slow to start.
            Err(TransportError::Declined(_)) if session.discover().await? => Ok(session),
            Err(failure) => Err(failure),
        }
    }

    pub fn next_id(&self) -> u64 {
        self.ids.fetch_add(1, Ordering::Relaxed)
    }

    pub fn declares(&self, capability: &str) -> bool {
        self.capabilities.get(capability).is_some_and(|declared| !declared.is_null())
    }

    /// Sends a request of our own.
    pub async fn ask(
        &self,
        method: &'static str,
        params: Value,
    ) -> Result<UpstreamResponse, TransportError> {
        let mut draft = RequestBuilder::new(self.next_id(), method);
        for (key, value) in params.as_object().into_iter().flatten() {
            draft.add(key, value);
        }
        let mut headers = HeaderMap::new();
        if self.era == ProtocolEra::Modern {
            let mut meta = JsonObject::new();
            self.era.adapt(&mut meta);
            draft.add("_meta", &meta);
            headers = mcp_headers::standard(method, None);
        }
        self.transport.request(draft.finish(headers), None).await
    }

    /// Hears of changes to the lists until the stream ends. `Declined` means that there is none.
    pub async fn listen(&self) -> Result<(), TransportError> {
        if self.era == ProtocolEra::Legacy {
            return self.transport.listen().await;
        }
        let announces = |list: &&str| {
            self.capabilities.pointer(&format!("/{list}/listChanged")) == Some(&Value::Bool(true))
        };
        let lists = ["tools", "prompts", "resources"].into_iter().filter(announces);
        let wanted: serde_json::Map<_, _> =
            lists.map(|list| (format!("{list}ListChanged"), Value::Bool(true))).collect();
        if wanted.is_empty() {
            return Err(TransportError::Declined("announces no changes".to_owned()));
        }
        let method = "subscriptions/listen";
        let answer = self.ask(method, json!({ "notifications": wanted })).await?;
        answer
            .map(drop)
            .map_err(|error| TransportError::Declined(message::rejection(method, &error)))
    }

    pub fn takes_subscriptions(&self) -> bool {
        self.capabilities.pointer("/resources/subscribe") == Some(&Value::Bool(true))
    }

    /// Has the upstream tell of changes to `wanted`, and returns only if it stops doing so.
    pub async fn subscribe(&self, sent: &mut BTreeSet<String>, wanted: &BTreeSet<String>) {
        if self.era == ProtocolEra::Legacy {
            for uri in &*sent ^ wanted {
                let method = if wanted.contains(&uri) {
                    "resources/subscribe"
                } else {
                    "resources/unsubscribe"
                };
                if self.ask(method, json!({ "uri": uri })).await.is_err() {
                    return;
                }
                if !sent.remove(&uri) {
                    sent.insert(uri);
                }
            }
        } else if !wanted.is_empty() {
            let params = json!({"notifications": {"resourceSubscriptions": wanted}});
            if !matches!(self.ask("subscriptions/listen", params).await, Ok(Err(_))) {
                return;
            }
        }
        std::future::pending().await
    }

    /// Whether the upstream speaks the modern era. Older ones turn this down in many ways.
    async fn discover(&mut self) -> Result<bool, TransportError> {
        self.era = ProtocolEra::Modern;
        let ask = || self.ask("server/discover", Value::Null);
        let answer = match ask().await {
            // One lost connection, such as an idle one that just closed, does not show the era.
            Err(TransportError::Unanswered(_)) => ask().await,
            answer => answer,
        };
        match answer {
            Ok(Ok(result)) => {
                self.capabilities = member(&result, "capabilities").unwrap_or_default();
                self.instructions = member(&result, "instructions");
                let versions: Vec<String> =
                    member(&result, "supportedVersions").unwrap_or_default();
                Ok(versions.iter().any(|version| version == MODERN))
            }
            Ok(Err(error)) if message::code(&error) == Some(UNSUPPORTED_VERSION) => {
                let data: Value = member(&error, "data").unwrap_or_default();
                let supported = data.get("supported").and_then(Value::as_array);
                let has_legacy = supported.into_iter().flatten().any(|v| legacy(v).is_some());
                if has_legacy { Ok(false) } else { Err(no_shared_version()) }
            }
            Err(
                failure @ (TransportError::Unreachable(_)
                | TransportError::Denied(_)
                | TransportError::Unauthorized(_)),
            ) => Err(failure),
            Ok(Err(_)) | Err(_) => Ok(false),
        }
    }

    async fn initialize(&mut self, ours: &JsonObject) -> Result<(), TransportError> {
        self.era = ProtocolEra::Legacy;
        let params = json!({
            "protocolVersion": LATEST_LEGACY,
            "capabilities": ours,
            "clientInfo": client_info(),
        });
        let answer = self.ask("initialize", params).await?;
        let result = answer
            .map_err(|error| TransportError::Declined(message::rejection("initialize", &error)))?;
        let version = member(&result, "protocolVersion").as_ref().and_then(legacy);
        self.capabilities = member(&result, "capabilities").unwrap_or_default();
        self.instructions = member(&result, "instructions");
        self.transport.initialized(version.ok_or_else(no_shared_version)?).await?;
        if self.declares("logging") {
            // Callers share the session, so we take every level and filter for each of them.
            // An upstream that will not log is still of use.
            let asking = self.ask("logging/setLevel", json!({ "level": "debug" }));
            tokio::time::timeout(PROBE_WAIT, asking).await.ok();
        }
        Ok(())
    }
}

fn legacy(version: &Value) -> Option<&'static str> {
    LEGACY.into_iter().find(|known| version == known)
}

fn no_shared_version() -> TransportError {
    TransportError::Declined("speaks no version of MCP that Doorward knows".to_owned())
}
