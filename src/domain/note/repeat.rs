//! Idempotency keys: what is remembered of a write, so that its repeat changes nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    policy::NotePolicy,
    write::{Denial, Written},
};
use crate::domain::{
    Invalid,
    action::Action,
    caller::Caller,
    digest::{Digest, DigestKey, Purpose},
    time::Time,
};

const LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// A connection's key and the call that it came with, as keyed digests.
#[derive(Debug, Clone, Copy)]
pub struct IdempotencyKey {
    pub id: Digest,
    call: Digest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FirstResult {
    call: Digest,
    pub written: Written,
    pub expires_at: Time,
    /// Set from before the store is changed until it has confirmed the change.
    pub unconfirmed: Option<Trace>,
}

/// The written note's revisions around a commit, by which to tell whether that landed.
/// `None` is no note.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub before: Option<Digest>,
    pub after: Option<Digest>,
}

impl IdempotencyKey {
    pub fn of(action: &Action, secret: &DigestKey) -> Option<Self> {
        let key = action.arguments.json().get("idempotency_key")?.as_str()?;
        let connection = action.caller.connection().id.to_string();
        let call = [action.tool.name.as_bytes(), action.arguments.canonical().as_bytes()];
        Some(Self {
            id: secret.digest(Purpose::IdempotencyKey, &[connection.as_bytes(), key.as_bytes()]),
            call: secret.digest(Purpose::IdempotentCall, &call),
        })
    }

    pub fn remember(&self, written: Written, now: Time) -> FirstResult {
        FirstResult { call: self.call, written, expires_at: now.plus(LIFETIME), unconfirmed: None }
    }

    pub fn require_same_call(&self, first: &FirstResult) -> Result<(), Invalid> {
        (self.call == first.call).then_some(()).ok_or_else(|| {
            Invalid::new("that `idempotency_key` was used with other arguments, so use a new one")
        })
    }
}

impl FirstResult {
    /// The caller's folders or zone may have been narrowed since the write.
    pub fn screen(&self, caller: &Caller, policy: &NotePolicy) -> Result<(), Denial> {
        let Written { path, classification, .. } = &self.written;
        if !caller.connection().folders.may_write(path) {
            return Err(Denial::Outside);
        }
        let level = policy.floor(path).max(*classification);
        if caller.may_hold(level) { Ok(()) } else { Err(Denial::Above(level)) }
    }

    pub fn awaiting(&self, unconfirmed: Option<Trace>) -> Self {
        Self { unconfirmed, ..self.clone() }
    }
}

impl Trace {
    /// Whether the write landed, given the revision found now. `None` if that no longer shows.
    pub fn has_landed(&self, found: Option<Digest>) -> Option<bool> {
        (found == self.after || found == self.before).then_some(found == self.after)
    }
}
