//! What the ledger can say. The fields are a closed, typed set with no free text, so that content
//! cannot reach it by accident.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::index_key::IndexKey;
use crate::domain::{
    action::Door,
    approval::{Approval, Choice, Closing},
    authorization::family::Ending,
    classification::Classification,
    connection::{Connection, Trust},
    decision::Case,
    digest::{Digest, DigestKey, Purpose},
    execution::Outcome,
    id::{ApprovalId, CallId, ConnectionId},
    json::to_text,
    name::{Principal, RuleName, TenantName, UpstreamName, UserName, ZoneName},
    note::path::NotePath,
    policy::grant::Grants,
    scope::Scopes,
    time::Time,
    user::{Role, User},
    verdict::Verdict,
};

pub const FORMAT_VERSION: u32 = 1;
/// This keeps a line under half of the 256 KB that Loki takes.
const NOTES_PER_ENTRY: usize = 1000;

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

impl Entry {
    /// `None` for a line that is damaged, or has an event that only a newer version knows.
    pub fn read(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(tag = "event")]
pub enum Event {
    /// The intent: written before the tool runs.
    #[serde(rename = "call.allowed")]
    #[strum(serialize = "call.allowed")]
    CallAllowed {
        #[serde(flatten)]
        attempt: Attempt,
        deadline: Time,
        /// Those that it is expected to change, in case its outcome is lost.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        notes: Vec<NoteMark>,
    },
    #[serde(rename = "call.finished")]
    #[strum(serialize = "call.finished")]
    CallFinished {
        #[serde(flatten)]
        subject: Subject,
        outcome: Outcome,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        notes: Vec<NoteMark>,
        /// How many further notes the `call.notes` entries before this one name.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        more_notes: Option<usize>,
        /// The tool was never reached, so an approval that the intent spent may be used again.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        not_run: bool,
    },
    #[serde(rename = "call.notes")]
    #[strum(serialize = "call.notes")]
    CallNotes {
        #[serde(flatten)]
        subject: Subject,
        notes: Vec<NoteMark>,
    },
    #[serde(rename = "call.refused")]
    #[strum(serialize = "call.refused")]
    CallRefused(Attempt),
    #[serde(rename = "call.held")]
    #[strum(serialize = "call.held")]
    CallHeld(Attempt),
    #[serde(rename = "approval.decided")]
    #[strum(serialize = "approval.decided")]
    ApprovalDecided {
        #[serde(flatten)]
        subject: ApprovalSubject,
        decision: Choice,
        by: Principal,
        action_hash: Digest,
    },
    #[serde(rename = "approval.expired")]
    #[strum(serialize = "approval.expired")]
    ApprovalExpired(ApprovalSubject),
    #[serde(rename = "approval.closed")]
    #[strum(serialize = "approval.closed")]
    ApprovalClosed {
        #[serde(flatten)]
        subject: ApprovalSubject,
        why: Closing,
    },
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
    /// The ledger was put back to the entry before this one. Any that once followed it are lost.
    #[serde(rename = "ledger.restored")]
    #[strum(serialize = "ledger.restored")]
    LedgerRestored { epoch: u64 },
    #[serde(rename = "connection.created")]
    #[strum(serialize = "connection.created")]
    ConnectionCreated(ConnectionState),
    #[serde(rename = "connection.changed")]
    #[strum(serialize = "connection.changed")]
    ConnectionChanged(ConnectionState),
    #[serde(rename = "connection.revoked")]
    #[strum(serialize = "connection.revoked")]
    ConnectionRevoked(ConnectionState),
    /// An owner consented, and the client is this connection's only holder.
    #[serde(rename = "oauth.granted")]
    #[strum(serialize = "oauth.granted")]
    OAuthGranted {
        by: Principal,
        connection: ConnectionId,
        principal: Principal,
        client_hash: Digest,
    },
    #[serde(rename = "oauth.ended")]
    #[strum(serialize = "oauth.ended")]
    OAuthEnded { connection: ConnectionId, principal: Principal, cause: Ending },
    #[serde(rename = "client.created")]
    #[strum(serialize = "client.created")]
    ClientCreated(ClientState),
    #[serde(rename = "client.revoked")]
    #[strum(serialize = "client.revoked")]
    ClientRevoked(ClientState),
    #[serde(rename = "user.created")]
    #[strum(serialize = "user.created")]
    UserCreated(UserState),
    #[serde(rename = "user.changed")]
    #[strum(serialize = "user.changed")]
    UserChanged(UserState),
    #[serde(rename = "user.disabled")]
    #[strum(serialize = "user.disabled")]
    UserDisabled(UserState),
}

impl Event {
    /// A call's outcome, after as many entries as its notes need. The most highly classified notes
    /// are in the outcome itself, which is what a receipt holds.
    pub fn ending(
        subject: &Subject,
        outcome: Outcome,
        mut notes: Vec<NoteMark>,
        not_run: bool,
    ) -> Vec<Self> {
        if notes.len() > NOTES_PER_ENTRY {
            notes.sort_by_key(|note| Reverse(note.classification));
        }
        let rest = notes.split_off(notes.len().min(NOTES_PER_ENTRY));
        let more_notes = Some(rest.len()).filter(|count| *count > 0);
        let part =
            |notes: &[_]| Self::CallNotes { subject: subject.clone(), notes: notes.to_vec() };
        let last =
            Self::CallFinished { subject: subject.clone(), outcome, notes, more_notes, not_run };
        rest.chunks(NOTES_PER_ENTRY).map(part).chain([last]).collect()
    }

    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn index_key(&self) -> IndexKey {
        let approval = match self {
            Self::ApprovalDecided { subject, .. }
            | Self::ApprovalClosed { subject, .. }
            | Self::ApprovalExpired(subject) => Some(subject.approval.to_string()),
            _ => None,
        };
        let call = self.subject().map(|subject| subject.call.to_string());
        let denies = matches!(self, Self::ApprovalDecided { decision: Choice::Deny, .. });
        IndexKey::new(self.name(), call, approval, denies)
    }

    /// The call that this entry belongs to.
    pub fn subject(&self) -> Option<&Subject> {
        match self {
            Self::CallAllowed { attempt, .. }
            | Self::CallRefused(attempt)
            | Self::CallHeld(attempt) => Some(&attempt.subject),
            Self::CallFinished { subject, .. } | Self::CallNotes { subject, .. } => Some(subject),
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

/// Whose request for which tool.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ApprovalSubject {
    pub approval: ApprovalId,
    pub connection: ConnectionId,
    pub principal: Principal,
    pub zone: ZoneName,
    pub tool: String,
}

impl ApprovalSubject {
    pub fn of(approval: &Approval) -> Self {
        Self {
            approval: approval.id,
            connection: approval.connection,
            principal: approval.principal.clone(),
            zone: approval.zone.clone(),
            tool: approval.tool.clone(),
        }
    }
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
    /// The request that the call opened, spent or was refused on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalId>,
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
            approval: None,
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
    pub fn all(
        key: &DigestKey,
        tenant: &TenantName,
        notes: &[(NotePath, Classification)],
    ) -> Vec<Self> {
        let mark = |(path, classification): &(NotePath, Classification)| Self {
            path_hash: Self::path_hash(key, tenant, path),
            classification: *classification,
        };
        notes.iter().map(mark).collect()
    }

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
    pub owner: Option<UserName>,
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
            owner: connection.owner.clone(),
            expires_at: connection.expires_at,
            settings_hash: key.digest(Purpose::Settings, &[to_text(connection).as_bytes()]),
        }
    }
}

/// An OAuth client that was registered by hand.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClientState {
    pub by: Principal,
    pub principal: Principal,
    pub client_hash: Digest,
}

/// A user as a change left them. Nothing in it is derived from a password or a token.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UserState {
    pub by: Principal,
    pub principal: Principal,
    pub role: Role,
    /// The credential that the change set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<UserCredential>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserCredential {
    Password,
    Token,
}

impl UserState {
    pub fn new(by: &Principal, user: &User, credential: Option<UserCredential>) -> Self {
        Self {
            by: by.clone(),
            principal: Principal::of_user(&user.name),
            role: user.role,
            credential,
        }
    }
}
