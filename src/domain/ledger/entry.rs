//! What the ledger can say. The fields are a closed, typed set with no free text, so that content
//! cannot reach it by accident.

use serde::{Deserialize, Serialize};

use crate::domain::{
    action::Door,
    classification::Classification,
    connection::{Connection, Trust},
    decision::Case,
    digest::{Digest, DigestKey, Purpose},
    execution::Outcome,
    id::{CallId, ConnectionId},
    json::to_text,
    name::{Principal, RuleName, TenantName, UpstreamName, ZoneName},
    note::path::NotePath,
    policy::grant::Grants,
    scope::Scopes,
    time::Time,
    verdict::Verdict,
};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub v: u32,
    pub index: u64,
    pub prev_hash: Digest,
    pub time: Time,
    pub tenant: TenantName,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "event")]
pub enum Event {
    /// The intent: written before the tool runs.
    #[serde(rename = "call.allowed")]
    #[strum(serialize = "call.allowed")]
    CallAllowed {
        #[serde(flatten)]
        attempt: Attempt,
        deadline: Time,
    },
    #[serde(rename = "call.finished")]
    #[strum(serialize = "call.finished")]
    CallFinished {
        #[serde(flatten)]
        subject: Subject,
        outcome: Outcome,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        notes: Vec<NoteMark>,
    },
    #[serde(rename = "call.refused")]
    #[strum(serialize = "call.refused")]
    CallRefused(Attempt),
    /// Stands for `count` refusals that were past the flood limit.
    #[serde(rename = "call.throttled")]
    #[strum(serialize = "call.throttled")]
    CallThrottled { connection: ConnectionId, principal: Principal, zone: ZoneName, count: u64 },
    #[serde(rename = "tool.pinned")]
    #[strum(serialize = "tool.pinned")]
    ToolPinned(PinState),
    /// A definition is new or changed, and waits for a human.
    #[serde(rename = "tool.changed")]
    #[strum(serialize = "tool.changed")]
    ToolChanged(PinState),
    #[serde(rename = "config.changed")]
    #[strum(serialize = "config.changed")]
    ConfigChanged { policy_hash: Digest },
    #[serde(rename = "connection.created")]
    #[strum(serialize = "connection.created")]
    ConnectionCreated(ConnectionState),
    #[serde(rename = "connection.changed")]
    #[strum(serialize = "connection.changed")]
    ConnectionChanged(ConnectionState),
    #[serde(rename = "connection.revoked")]
    #[strum(serialize = "connection.revoked")]
    ConnectionRevoked(ConnectionState),
}

impl Event {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// The call that this entry belongs to.
    pub fn subject(&self) -> Option<&Subject> {
        match self {
            Self::CallAllowed { attempt, .. } | Self::CallRefused(attempt) => {
                Some(&attempt.subject)
            }
            Self::CallFinished { subject, .. } => Some(subject),
            _ => None,
        }
    }
}

/// Who called what. Each of a call's entries repeats it, so that a single line can be read alone.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Subject {
    pub call: CallId,
    pub connection: ConnectionId,
    pub principal: Principal,
    pub zone: ZoneName,
    /// A name from the registry, never one that only the caller supplied.
    pub tool: String,
}

/// A call's first entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    #[serde(flatten)]
    pub subject: Subject,
    pub verdict: Verdict,
    pub door: Door,
    pub tool_hash: Digest,
    pub policy_hash: Digest,
    pub arguments_hash: Digest,
    /// The rule that refused the call or asked for a human.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<RuleName>,
    /// The call only asked for suggestions for an argument.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub completion: bool,
}

impl Attempt {
    pub fn new(
        call: CallId,
        case: &Case,
        door: Door,
        policy_hash: Digest,
        key: &DigestKey,
    ) -> Self {
        let action = case.action();
        let connection = action.caller.connection();
        Self {
            subject: Subject {
                call,
                connection: connection.id,
                principal: connection.principal.clone(),
                zone: connection.zone.clone(),
                tool: action.tool.name.clone(),
            },
            verdict: Verdict::Allowed,
            door,
            tool_hash: action.tool.digest,
            policy_hash,
            rule: case.rule().cloned(),
            completion: action.is_completion,
            arguments_hash: Digest::salted(
                &salt(key, call).0,
                action.arguments.canonical().as_bytes(),
            ),
        }
    }
}

/// A call's salt is derived rather than stored: it costs no write, and appears only in the receipt.
pub fn salt(key: &DigestKey, call: CallId) -> Digest {
    key.digest(Purpose::Salt, &[call.to_string().as_bytes()])
}

/// A note that a call returned or changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NoteMark {
    pub path_hash: Digest,
    pub classification: Classification,
}

impl NoteMark {
    pub fn path_hash(key: &DigestKey, tenant: &TenantName, path: &NotePath) -> Digest {
        key.digest(Purpose::NotePath, &[tenant.as_str().as_bytes(), path.key().as_bytes()])
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PinState {
    pub by: Principal,
    pub upstream: UpstreamName,
    pub tool: String,
    pub tool_hash: Digest,
    /// The definition that was pinned before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_hash: Option<Digest>,
}

/// A connection as a change left it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ConnectionState {
    pub by: Principal,
    pub connection: ConnectionId,
    pub principal: Principal,
    pub zone: ZoneName,
    pub trust: Trust,
    pub scopes: Scopes,
    pub write_floor: Classification,
    pub grants: Grants,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    /// Covers every setting, including those that would reveal a path.
    pub settings_hash: Digest,
}

impl ConnectionState {
    pub fn new(by: &Principal, connection: &Connection, key: &DigestKey) -> Self {
        Self {
            by: by.clone(),
            connection: connection.id,
            principal: connection.principal.clone(),
            zone: connection.zone.clone(),
            trust: connection.trust,
            scopes: connection.scopes.clone(),
            write_floor: connection.write_floor,
            grants: connection.grants.clone(),
            expires_at: connection.expires_at,
            settings_hash: key.digest(Purpose::Settings, &[to_text(connection).as_bytes()]),
        }
    }
}
