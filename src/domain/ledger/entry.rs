//! What the ledger can say. The fields are a closed, typed set with no free text, so that content
//! cannot reach it by accident.

use std::cmp::Reverse;

use serde::Serialize;

use super::admin_records::{
    ClientEntryFields, ConnectionEntryFields, LoginEntryFields, PersonEntryFields, PinEntryFields,
    UserEntryFields,
};
use super::call_records::{ApprovalEntryFields, CallDecisionRecord, CallEntryFields, NoteRef};
use super::key_rotation::KeyRotation;
use super::lookup_key::LedgerLookupKey;
use crate::domain::access::{Classification, Mark, MarkKind, MarkSource, Marks};
use crate::domain::approvals::{
    Approval, ApprovalChoice, ApprovalCloseReason, ApprovalExtent, DecisionSignature, HumanDecision,
};
use crate::domain::identity::{Caller, Connection, PasskeyPublicKey};
use crate::domain::oauth::RevocationCause;
use crate::domain::primitives::{
    CallId, ConnectionId, Digest, DigestKey, PasskeyId, Principal, TenantName, Time, UndoId,
    ZoneName,
};
use crate::domain::tools::Outcome;

pub const FORMAT_VERSION: u32 = 1;
/// This keeps a line under half of the 256 KB that Loki takes.
pub const NOTES_PER_ENTRY: usize = 1000;

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct LedgerEntry {
    pub v: u32,
    pub index: u64,
    pub prev_hash: Digest,
    pub time: Time,
    pub tenant: TenantName,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, Serialize, strum::IntoStaticStr, strum::VariantNames)]
#[cfg_attr(test, derive(serde::Deserialize))]
#[serde(tag = "event")]
pub enum Event {
    /// The intent: written before the tool runs.
    #[serde(rename = "call.allowed")]
    #[strum(serialize = "call.allowed")]
    CallAllowed {
        #[serde(flatten)]
        decision: CallDecisionRecord,
        deadline: Time,
        /// Those that it is expected to change, in case its outcome is lost.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        notes: Vec<NoteRef>,
    },
    #[serde(rename = "call.finished")]
    #[strum(serialize = "call.finished")]
    CallFinished {
        #[serde(flatten)]
        subject: CallEntryFields,
        outcome: Outcome,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        notes: Vec<NoteRef>,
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
        subject: CallEntryFields,
        notes: Vec<NoteRef>,
    },
    #[serde(rename = "call.refused")]
    #[strum(serialize = "call.refused")]
    CallRefused(CallDecisionRecord),
    #[serde(rename = "call.held")]
    #[strum(serialize = "call.held")]
    CallHeld(CallDecisionRecord),
    #[serde(rename = "approval.decided")]
    #[strum(serialize = "approval.decided")]
    ApprovalDecided {
        #[serde(flatten)]
        subject: ApprovalEntryFields,
        decision: ApprovalChoice,
        by: Principal,
        action_hash: Digest,
        /// Its place among the request's decisions, from the second on.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ordinal: Option<usize>,
        /// How many humans the request needs, if more than one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        quorum: Option<u32>,
        #[serde(flatten)]
        extent: ApprovalExtent,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signature: Option<DecisionSignature>,
        /// As in the entry of the call that was held.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        held_notes: Vec<NoteRef>,
    },
    #[serde(rename = "approval.expired")]
    #[strum(serialize = "approval.expired")]
    ApprovalExpired(ApprovalEntryFields),
    #[serde(rename = "approval.closed")]
    #[strum(serialize = "approval.closed")]
    ApprovalClosed {
        #[serde(flatten)]
        subject: ApprovalEntryFields,
        why: ApprovalCloseReason,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<Principal>,
    },
    /// A standing approval ended before its bounds were reached.
    #[serde(rename = "approval.standing_ended")]
    #[strum(serialize = "approval.standing_ended")]
    StandingEnded {
        #[serde(flatten)]
        subject: ApprovalEntryFields,
        why: ApprovalCloseReason,
        by: Principal,
    },
    /// Stands for `count` refusals that were past the flood limit.
    #[serde(rename = "call.throttled")]
    #[strum(serialize = "call.throttled")]
    CallThrottled { connection: ConnectionId, principal: Principal, zone: ZoneName, count: u64 },
    #[serde(rename = "mark.set")]
    #[strum(serialize = "mark.set")]
    MarkSet {
        connection: ConnectionId,
        principal: Principal,
        zone: ZoneName,
        mark: MarkKind,
        /// `None` for a list of resources, which is no call.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by_call: Option<CallId>,
        tool: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        path_hash: Option<Digest>,
    },
    /// `by` is the server if they lapsed.
    #[serde(rename = "mark.lifted")]
    #[strum(serialize = "mark.lifted")]
    MarksLifted {
        by: Principal,
        connection: ConnectionId,
        principal: Principal,
        marks: Vec<MarkKind>,
    },
    /// An upstream's request to the client of a call, before it is passed on.
    #[serde(rename = "upstream.asked")]
    #[strum(serialize = "upstream.asked")]
    UpstreamAsked {
        connection: ConnectionId,
        principal: Principal,
        by_call: CallId,
        tool: String,
        method: String,
    },
    #[serde(rename = "upstream.login")]
    #[strum(serialize = "upstream.login")]
    UpstreamLogin(LoginEntryFields),
    /// `by` is the server if the upstream ended the login.
    #[serde(rename = "upstream.logout")]
    #[strum(serialize = "upstream.logout")]
    UpstreamLogout(LoginEntryFields),
    #[serde(rename = "tool.pinned")]
    #[strum(serialize = "tool.pinned")]
    ToolPinned(PinEntryFields),
    /// A definition is new or changed, and waits for a human.
    #[serde(rename = "tool.changed")]
    #[strum(serialize = "tool.changed")]
    ToolChanged(PinEntryFields),
    /// Its upstream no longer offers it.
    #[serde(rename = "tool.withdrawn")]
    #[strum(serialize = "tool.withdrawn")]
    ToolWithdrawn(PinEntryFields),
    #[serde(rename = "config.changed")]
    #[strum(serialize = "config.changed")]
    ConfigChanged { policy_hash: Digest },
    /// The ledger was put back to the entry before this one. Any that once followed it are lost.
    #[serde(rename = "ledger.restored")]
    #[strum(serialize = "ledger.restored")]
    LedgerRestored { epoch: u64 },
    /// The entries below this index may be gone from the database. Their hashes are not.
    #[serde(rename = "ledger.pruned")]
    #[strum(serialize = "ledger.pruned")]
    LedgerPruned { by: Principal, below: u64 },
    /// Written before the new key signs anything.
    #[serde(rename = "key.rotated")]
    #[strum(serialize = "key.rotated")]
    KeyRotated { by: Principal, rotation: Box<KeyRotation> },
    #[serde(rename = "connection.created")]
    #[strum(serialize = "connection.created")]
    ConnectionCreated(ConnectionEntryFields),
    #[serde(rename = "connection.changed")]
    #[strum(serialize = "connection.changed")]
    ConnectionChanged(ConnectionEntryFields),
    #[serde(rename = "connection.revoked")]
    #[strum(serialize = "connection.revoked")]
    ConnectionRevoked(ConnectionEntryFields),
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
    OAuthEnded { connection: ConnectionId, principal: Principal, cause: RevocationCause },
    #[serde(rename = "client.created")]
    #[strum(serialize = "client.created")]
    ClientCreated(ClientEntryFields),
    #[serde(rename = "client.revoked")]
    #[strum(serialize = "client.revoked")]
    ClientRevoked(ClientEntryFields),
    #[serde(rename = "user.created")]
    #[strum(serialize = "user.created")]
    UserCreated(UserEntryFields),
    #[serde(rename = "user.changed")]
    #[strum(serialize = "user.changed")]
    UserChanged(UserEntryFields),
    #[serde(rename = "user.disabled")]
    #[strum(serialize = "user.disabled")]
    UserDisabled(UserEntryFields),
    #[serde(rename = "person.changed")]
    #[strum(serialize = "person.changed")]
    PersonChanged(PersonEntryFields),
    #[serde(rename = "person.revoked")]
    #[strum(serialize = "person.revoked")]
    PersonRevoked(PersonEntryFields),
    #[serde(rename = "person.restored")]
    #[strum(serialize = "person.restored")]
    PersonRestored(PersonEntryFields),

    #[serde(rename = "passkey.enrolled")]
    #[strum(serialize = "passkey.enrolled")]
    PasskeyEnrolled {
        by: Principal,
        principal: Principal,
        passkey: PasskeyId,
        key: PasskeyPublicKey,
    },
    #[serde(rename = "passkey.removed")]
    #[strum(serialize = "passkey.removed")]
    PasskeyRemoved { by: Principal, principal: Principal, passkey: PasskeyId },
    /// Written before the notes change. A large undo has several.
    #[serde(rename = "notes.undone")]
    #[strum(serialize = "notes.undone")]
    NotesUndone { by: Principal, connection: ConnectionId, undo: UndoId, notes: Vec<NoteRef> },
    /// The kept texts of a deleted note are erased.
    #[serde(rename = "notes.purged")]
    #[strum(serialize = "notes.purged")]
    NotesPurged { by: Principal, notes: Vec<NoteRef> },
    /// Written before the label changes, with the note as it was classified until then.
    #[serde(rename = "notes.labelled")]
    #[strum(serialize = "notes.labelled")]
    NotesLabelled { by: Principal, notes: Vec<NoteRef>, label: Classification },
    /// Written before the first file is.
    #[serde(rename = "notes.imported")]
    #[strum(serialize = "notes.imported")]
    NotesImported { by: Principal, files: usize },
    /// Likewise.
    #[serde(rename = "notes.exported")]
    #[strum(serialize = "notes.exported")]
    NotesExported { by: Principal, files: usize },
}

impl Event {
    /// A call's outcome, after as many entries as its notes need. The most highly classified notes
    /// are in the outcome itself, which is what a receipt holds.
    pub fn ending(
        subject: &CallEntryFields,
        outcome: Outcome,
        mut notes: Vec<NoteRef>,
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

    /// The last of the request's decisions.
    pub fn decided(
        request: &Approval,
        decided: &HumanDecision,
        signature: Option<DecisionSignature>,
        held_notes: Vec<NoteRef>,
    ) -> Self {
        Self::ApprovalDecided {
            subject: ApprovalEntryFields::of(request),
            decision: decided.choice,
            by: decided.by.clone(),
            action_hash: request.action_digest,
            ordinal: Some(request.decisions.len()).filter(|place| *place > 1),
            quorum: Some(request.requirements.quorum.needed).filter(|needed| *needed > 1),
            extent: decided.extent,
            signature,
            held_notes,
        }
    }

    pub fn marked(
        caller: &Caller,
        mark: &Mark,
        (by_call, tool): (Option<CallId>, &str),
        key: &DigestKey,
    ) -> Self {
        let Connection { id, principal, zone, .. } = caller.connection().clone();
        let path_hash = match &mark.source {
            MarkSource::Note(path) => Some(NoteRef::path_hash(key, caller.tenant(), path)),
            MarkSource::Tool(_) | MarkSource::Workflow => None,
        };
        let (mark, tool) = (mark.kind, tool.to_owned());
        Self::MarkSet { connection: id, principal, zone, mark, by_call, tool, path_hash }
    }

    pub fn lifted(by: Principal, connection: &Connection, marks: &Marks) -> Self {
        let (principal, marks) = (connection.principal.clone(), marks.kinds().collect());
        Self::MarksLifted { by, connection: connection.id, principal, marks }
    }

    pub fn index_key(&self) -> LedgerLookupKey {
        let about = match self {
            Self::ApprovalDecided { subject, .. }
            | Self::ApprovalClosed { subject, .. }
            | Self::StandingEnded { subject, .. }
            | Self::ApprovalExpired(subject) => Some(subject.approval.to_string()),
            Self::PasskeyEnrolled { passkey, .. } | Self::PasskeyRemoved { passkey, .. } => {
                Some(passkey.to_string())
            }
            _ => self.subject().map(|subject| subject.call.to_string()),
        };
        match self {
            Self::ApprovalDecided { decision, ordinal, .. } => {
                LedgerLookupKey::new(self.name(), about, Some(*decision), *ordinal)
            }
            _ => LedgerLookupKey::new(self.name(), about, None, None),
        }
    }

    /// The call that this entry belongs to.
    pub fn subject(&self) -> Option<&CallEntryFields> {
        match self {
            Self::CallAllowed { decision, .. }
            | Self::CallRefused(decision)
            | Self::CallHeld(decision) => Some(&decision.subject),
            Self::CallFinished { subject, .. } | Self::CallNotes { subject, .. } => Some(subject),
            _ => None,
        }
    }
}
