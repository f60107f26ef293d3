//! Checkpoints: C2SP `tlog-checkpoint` texts in `signed-note`s.

use std::{fmt, str::FromStr};

use ed25519_dalek::{Signature, VerifyingKey};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use signed_note::{Note, NoteError, StandardVerifier, Verifier as _, VerifierList};
use tlog_tiles::Hash;

use super::merkle_tree::TreeHead;
use crate::domain::primitives::{Invalid, TenantName, Time};

const PRODUCT: &str = "doorward";
/// Far above any ledger, and low enough that no arithmetic on a tree's size overflows.
pub(super) const MAX_SIZE: u64 = 1 << 60;

/// Names one history: a tenant's ledger, from one restore of the install to the next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckpointOrigin {
    pub install: String,
    pub tenant: TenantName,
    pub epoch: u64,
}

impl CheckpointOrigin {
    fn parse(line: &str) -> Option<Self> {
        let parts: Vec<_> = line.split('/').collect();
        let [PRODUCT, install, tenant, epoch] = parts.as_slice() else { return None };
        let (tenant, epoch) = (tenant.parse().ok()?, decimal(epoch)?);
        let is_id = !install.is_empty() && install.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| Self { install: (*install).to_owned(), tenant, epoch })
    }
}

impl fmt::Display for CheckpointOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", key_name(&self.install), self.tenant, self.epoch)
    }
}

/// Taken from the clock, since a backup that is restored twice cannot know of the first time.
pub fn epoch_after(restored: u64, now: Time) -> u64 {
    now.millis().unsigned_abs().max(restored + 1)
}

/// A key is named for the install alone, so that one serves every tenant and epoch.
fn key_name(install: &str) -> String {
    format!("{PRODUCT}/{install}")
}

/// A number as the C2SP formats write it: no sign and no leading zeros.
pub(super) fn decimal(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number: &u64| number.to_string() == text)
}

/// The public half of an install's signing key, as a signed-note verifier key.
#[derive(Clone, SerializeDisplay, DeserializeFromStr)]
pub struct VerifierKey {
    text: String,
    verifier: Box<StandardVerifier>,
}

impl VerifierKey {
    pub fn of(install: &str, public: &VerifyingKey) -> Result<Self, Invalid> {
        signed_note::new_ed25519_verifier_key(&key_name(install), public).parse()
    }

    /// The signed note, given this key's signature of `text`.
    pub fn note(&self, text: &str, signature: &Signature) -> Result<String, NoteError> {
        let (name, id) = (self.verifier.name().to_owned(), self.verifier.key_id());
        let line = signed_note::Signature::new(name, id, signature.to_vec())?;
        Ok(String::from_utf8_lossy(&Note::new(text.as_bytes(), &[line])?.to_bytes()).into_owned())
    }

    /// Whether `note` is `text`, signed by this key.
    pub(super) fn has_signed(&self, note: &str, text: &str) -> bool {
        let known = VerifierList::new(vec![self.verifier.clone()]);
        Note::from_bytes(note.as_bytes())
            .is_ok_and(|note| note.text() == text.as_bytes() && note.verify(&known).is_ok())
    }
}

impl fmt::Debug for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for VerifierKey {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for VerifierKey {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let verifier = StandardVerifier::new(text).map_err(|_| {
            Invalid::new("a verifier key is one whole line, of the form doorward/INSTALL+ID+KEY")
        })?;
        Ok(Self { text: text.to_owned(), verifier: Box::new(verifier) })
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckpointError {
    #[error("the checkpoint is not a signed note: an origin, a size, a hash and a signature")]
    Malformed,
    #[error(
        "the checkpoint is not signed by this key; if the key was rotated, give the others too"
    )]
    OtherKey,
    #[error("the checkpoint was changed: its signature does not match")]
    Forged,
    #[error("the checkpoint names another install than its key does")]
    OtherInstall,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub origin: CheckpointOrigin,
    pub head: TreeHead,
}

impl Checkpoint {
    /// What is signed.
    pub fn text(&self) -> String {
        format!("{}\n{}\n{}\n", self.origin, self.head.size, Hash(self.head.root.0))
    }

    /// Reads a note that one of `keys` must have signed. Signatures by others, such as witnesses, are ignored.
    pub fn open(note: &str, keys: &[VerifierKey]) -> Result<Self, CheckpointError> {
        let mut tries = keys.iter().map(|key| Self::open_with(note, key));
        tries
            .find(|it| *it != Err(CheckpointError::OtherKey))
            .unwrap_or(Err(CheckpointError::OtherKey))
    }

    fn open_with(note: &str, key: &VerifierKey) -> Result<Self, CheckpointError> {
        let known = VerifierList::new(vec![key.verifier.clone()]);
        let signed = Note::from_bytes(note.as_bytes()).and_then(|note| note.verify(&known));
        signed.map_err(|fault| match fault {
            NoteError::UnverifiedNote => CheckpointError::OtherKey,
            NoteError::InvalidSignature { .. } => CheckpointError::Forged,
            _ => CheckpointError::Malformed,
        })?;
        let checkpoint = Self::unauthenticated(note)?;
        if key.verifier.name() != key_name(&checkpoint.origin.install) {
            return Err(CheckpointError::OtherInstall);
        }
        Ok(checkpoint)
    }

    /// Reads a note without checking who signed it.
    pub fn unauthenticated(note: &str) -> Result<Self, CheckpointError> {
        let read = || {
            let note = Note::from_bytes(note.as_bytes()).ok()?;
            let mut lines = str::from_utf8(note.text()).ok()?.lines();
            let origin = CheckpointOrigin::parse(lines.next()?)?;
            let size = decimal(lines.next()?).filter(|size| *size <= MAX_SIZE)?;
            let root = Hash::parse_hash(lines.next()?).ok()?.into();
            Some(Self { origin, head: TreeHead { size, root } })
        };
        read().ok_or(CheckpointError::Malformed)
    }
}

/// The note in a line that a sink got, `{"event":"checkpoint","tenant":"…","note":"…"}`.
pub fn note_in_line(line: &[u8]) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Line {
        event: String,
        note: String,
    }
    let line: Line = serde_json::from_slice(line).ok()?;
    (line.event == "checkpoint").then_some(line.note)
}

/// The note in a file that a person saved: a sink's line, or the note with any spacing around its lines.
pub fn note_in_file(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim();
    note_in_line(text.as_bytes())
        .unwrap_or_else(|| text.lines().flat_map(|line| [line.trim(), "\n"]).collect())
}
