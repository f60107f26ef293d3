//! What a passkey signs when a human decides. `docs/receipts.md` has the format.

use serde::{Deserialize, Serialize};

use super::approval::Approval;
use super::human_decision::{ApprovalChoice, ApprovalExtent, StandingApprovalLimits};
use crate::domain::identity::{PasskeyAssertion, PasskeyError};
use crate::domain::primitives::{
    ApprovalId, Digest, DigestKey, DigestPurpose, PasskeyId, Principal,
};

pub const MAX_DECISIONS_AT_ONCE: usize = 50;

/// One decision, in the terms in which a ledger entry has it.
pub struct DecisionToSign<'a> {
    pub approval: ApprovalId,
    pub action_hash: Digest,
    /// Salted with [`request_salt`].
    pub arguments_hash: Digest,
    pub choice: ApprovalChoice,
    pub extent: ApprovalExtent,
    pub principal: &'a Principal,
    pub tool: &'a str,
}

/// A passkey's signature, with what an auditor needs beside the entry to check it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DecisionSignature {
    pub passkey: PasskeyId,
    pub arguments_hash: Digest,
    /// The digests of all the decisions that were signed together, if there were several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub batch: Vec<Digest>,
    #[serde(flatten)]
    pub assertion: PasskeyAssertion,
}

/// Like a call's salt, it is derived and appears only in a receipt.
pub fn request_salt(key: &DigestKey, request: ApprovalId) -> Digest {
    key.digest(DigestPurpose::Salt, &[request.to_string().as_bytes()])
}

impl<'a> DecisionToSign<'a> {
    /// `None` once the request's arguments are erased.
    pub fn of(
        request: &'a Approval,
        choice: ApprovalChoice,
        extent: ApprovalExtent,
        key: &DigestKey,
    ) -> Option<Self> {
        let Approval { id, action_digest, principal, tool, held, .. } = request;
        let arguments_hash =
            Digest::salted(&request_salt(key, *id).0, held.as_ref()?.arguments.as_bytes());
        Some(Self {
            approval: *id,
            action_hash: *action_digest,
            arguments_hash,
            choice,
            extent,
            principal,
            tool,
        })
    }

    pub fn digest(&self) -> Digest {
        let Self { approval, action_hash, arguments_hash, principal, tool, .. } = self;
        let choice = match self.choice {
            ApprovalChoice::Approve => "APPROVE",
            ApprovalChoice::Deny => "DENY",
        };
        let extent = match self.extent.standing {
            Some(StandingApprovalLimits { seconds, calls, same_count, same_hash }) => {
                let calls = calls.map_or("-".to_owned(), |calls| calls.to_string());
                format!("standing {seconds} {calls} {same_count} {same_hash}")
            }
            None if self.extent.always => "always".to_owned(),
            None => "once".to_owned(),
        };
        Digest::of(format!(
            "doorward decision v1\n{approval}\n{action_hash}\n{arguments_hash}\n\
             {choice}\n{extent}\n{principal}\n{tool}\n"
        ))
    }

    /// What must have been signed, if this was decided alone or as one of `batch`.
    pub fn challenge(&self, batch: &[Digest]) -> Result<Digest, PasskeyError> {
        match batch.len() {
            0 => Ok(self.digest()),
            2..=MAX_DECISIONS_AT_ONCE if batch.contains(&self.digest()) => {
                Ok(batch_challenge(batch))
            }
            _ => Err(PasskeyError::OtherChallenge),
        }
    }
}

pub fn batch_challenge(batch: &[Digest]) -> Digest {
    let lines: String = batch.iter().map(|digest| format!("{digest}\n")).collect();
    Digest::of(format!("doorward decisions v1\n{lines}"))
}
