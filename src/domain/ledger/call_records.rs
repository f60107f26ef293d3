//! The fields of the entries about calls and approvals.

use serde::{Deserialize, Serialize};

use crate::domain::access::Classification;
use crate::domain::approvals::{Approval, StandingApproval};
use crate::domain::decision::{FlowCause, Permit, PolicyInput};
use crate::domain::identity::Connection;
use crate::domain::primitives::{
    ApprovalId, CallId, ConnectionId, Digest, DigestKey, DigestPurpose, NotePath, Principal,
    RuleName, TenantName, ZoneName,
};
use crate::domain::tools::{Action, Door, Verdict};

/// Who called what. Each of a call's entries repeats it, so that a single line can be read alone.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct CallEntryFields {
    pub call: CallId,
    pub connection: ConnectionId,
    pub principal: Principal,
    pub zone: ZoneName,
    /// A name from the registry, never one that only the caller supplied.
    pub tool: String,
}

/// Whose request for which tool.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct ApprovalEntryFields {
    pub approval: ApprovalId,
    pub connection: ConnectionId,
    pub principal: Principal,
    pub zone: ZoneName,
    pub tool: String,
}

impl ApprovalEntryFields {
    pub fn of_standing(standing: &StandingApproval) -> Self {
        let StandingApproval { id, connection, principal, zone, tool, .. } = standing.clone();
        Self { approval: id, connection, principal, zone, tool }
    }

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
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(serde::Deserialize))]
pub struct CallDecisionRecord {
    #[serde(flatten)]
    pub subject: CallEntryFields,
    pub verdict: Verdict,
    pub door: Door,
    pub tool_hash: Digest,
    pub policy_hash: Digest,
    pub arguments_hash: Digest,
    /// The request that the call opened, spent or was refused on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalId>,
    /// The call ran on the standing approval that came with that request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_standing: bool,
    /// The rule that refused the call or asked for a human.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<RuleName>,
    /// The call only asked for suggestions for an argument.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub completion: bool,
    /// Why the flow check refused the call or asked for a human.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flow: Vec<FlowCause>,
    /// The tool itself is confidential, as those of a confidential upstream are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confidential: bool,
    /// Those that a held call would change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_notes: Vec<NoteRef>,
}

/// What a call's first entry says that its action does not.
#[derive(Debug, Clone, Copy)]
pub struct CallMetadata {
    pub call: CallId,
    pub door: Door,
    pub policy_hash: Digest,
}

impl CallEntryFields {
    pub fn of(call: CallId, action: &Action) -> Self {
        let Connection { id, principal, zone, .. } = action.caller.connection();
        let (principal, zone, tool) = (principal.clone(), zone.clone(), action.tool.name.clone());
        Self { call, connection: *id, principal, zone, tool }
    }
}

impl CallDecisionRecord {
    pub fn allowed(metadata: CallMetadata, permit: &Permit, key: &DigestKey) -> Self {
        let approval = permit.spends().map(|approval| approval.id).or(permit.standing());
        let on_standing = permit.standing().is_some();
        let flow = permit.flow().to_vec();
        Self {
            approval,
            on_standing,
            flow,
            ..Self::new(metadata, permit.action(), permit.rule(), key)
        }
    }

    pub fn not_run(
        metadata: CallMetadata,
        input: &PolicyInput,
        verdict: Verdict,
        key: &DigestKey,
    ) -> Self {
        let flow = input.flow_causes();
        Self { verdict, flow, ..Self::new(metadata, input.action(), input.rule(), key) }
    }

    fn new(
        CallMetadata { call, door, policy_hash }: CallMetadata,
        action: &Action,
        rule: Option<&RuleName>,
        key: &DigestKey,
    ) -> Self {
        let arguments = action.arguments.canonical().as_bytes();
        Self {
            subject: CallEntryFields::of(call, action),
            verdict: Verdict::Allowed,
            door,
            tool_hash: action.tool.digest,
            policy_hash,
            approval: None,
            on_standing: false,
            rule: rule.cloned(),
            completion: action.is_completion,
            flow: Vec::new(),
            confidential: action.tool.policy.classification == Classification::Confidential,
            held_notes: Vec::new(),
            arguments_hash: Digest::salted(&salt(key, call).0, arguments),
        }
    }
}

/// A call's salt is derived rather than stored: it costs no write, and appears only in the receipt.
pub fn salt(key: &DigestKey, call: CallId) -> Digest {
    key.digest(DigestPurpose::Salt, &[call.to_string().as_bytes()])
}

/// A note that a call returned or changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NoteRef {
    pub path_hash: Digest,
    pub classification: Classification,
}

impl NoteRef {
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
        key.digest(DigestPurpose::NotePath, &[tenant.as_str().as_bytes(), path.key().as_bytes()])
    }
}
