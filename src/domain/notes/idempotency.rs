//! Idempotency keys: what is remembered of a write, so that its repeat changes nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::classification_policy::NotePolicy;
use super::write::{WriteDenial, WrittenNote};
use crate::domain::identity::Caller;
use crate::domain::primitives::{Digest, DigestKey, DigestPurpose, Invalid, Time};
use crate::domain::tools::Action;

const LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// A connection's key and the call that it came with, as keyed digests.
#[derive(Debug, Clone, Copy)]
pub struct IdempotencyKey {
    pub id: Digest,
    call: Digest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IdempotencyRecord {
    call: Digest,
    pub written: WrittenNote,
    pub expires_at: Time,
    /// Set from before the store is changed until it has confirmed the change.
    pub unconfirmed: Option<UnconfirmedNoteWrite>,
}

/// The written note's revisions around a commit, by which to tell whether that landed.
/// `None` is no note.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnconfirmedNoteWrite {
    pub before: Option<Digest>,
    pub after: Option<Digest>,
}

impl IdempotencyKey {
    pub fn of(action: &Action, secret: &DigestKey) -> Option<Self> {
        let key = action.arguments.json().get("idempotency_key")?.as_str()?;
        let connection = action.caller.connection().id.to_string();
        let call = [action.tool.name.as_bytes(), action.arguments.canonical().as_bytes()];
        Some(Self {
            id: secret
                .digest(DigestPurpose::IdempotencyKey, &[connection.as_bytes(), key.as_bytes()]),
            call: secret.digest(DigestPurpose::IdempotentCall, &call),
        })
    }

    pub fn remember(&self, written: WrittenNote, now: Time) -> IdempotencyRecord {
        IdempotencyRecord {
            call: self.call,
            written,
            expires_at: now.plus(LIFETIME),
            unconfirmed: None,
        }
    }

    pub fn require_same_call(&self, first: &IdempotencyRecord) -> Result<(), Invalid> {
        (self.call == first.call).then_some(()).ok_or_else(|| {
            Invalid::new("that `idempotency_key` was used with other arguments, so use a new one")
        })
    }
}

impl IdempotencyRecord {
    /// The caller's folders or zone may have been narrowed since the write.
    pub fn precheck(&self, caller: &Caller, policy: &NotePolicy) -> Result<(), WriteDenial> {
        let WrittenNote { path, classification, .. } = &self.written;
        if !caller.connection().folders.may_write(path) {
            return Err(WriteDenial::Outside);
        }
        let named = self.written.named().map(|(_, level)| *level);
        let level = named.fold(policy.floor(path).max(*classification), Ord::max);
        if caller.may_hold(level) { Ok(()) } else { Err(WriteDenial::Above(level)) }
    }

    pub fn awaiting(&self, unconfirmed: Option<UnconfirmedNoteWrite>) -> Self {
        Self { unconfirmed, ..self.clone() }
    }
}

impl UnconfirmedNoteWrite {
    /// Whether the write landed, given the revision found now. `None` if that no longer shows.
    pub fn has_landed(&self, found: Option<Digest>) -> Option<bool> {
        (found == self.after || found == self.before).then_some(found == self.after)
    }
}
