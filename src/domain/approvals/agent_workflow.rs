//! A workflow: an agent's stated intent, its evidence, and the actions that it proposes.
//! All of it is the agent's own claim. None of it can spare an action a check.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::approval::HeldCall;
use crate::domain::access::{Classification, FlowPolicy, HandedData, MarkKind, MarkSource};
use crate::domain::identity::Caller;
use crate::domain::primitives::{
    ApprovalId, CallId, ConnectionId, Invalid, ProposalId, Time, WorkflowId,
};
use crate::domain::tools::Outcome;

const MAX_EVIDENCE: usize = 100;
const MAX_PROPOSALS: usize = 50;
pub const KIB_PER_WEIGHT: usize = 256;
const LIFE_AFTER_UPGRADE: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    pub id: WorkflowId,
    /// Counts its changes, as an approval's does.
    pub revision: u32,
    pub connection: ConnectionId,
    /// The highest clearance that wrote to it: whatever that writer knew may be in here.
    pub clearance: Classification,
    pub intent: String,
    pub scenario: Option<String>,
    pub started_at: Time,
    pub evidence: Vec<Evidence>,
    pub proposals: Vec<ProposalId>,
    /// Those that its connection had when it wrote here. Reading it back sets them again.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub marks: BTreeSet<MarkKind>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub kind: EvidenceKind,
    pub claim: String,
    pub source_identity: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum EvidenceKind {
    /// What the ledger says. It is never stored, and no agent can add one.
    Fact,
    Observation,
    Inference,
    Uncertainty,
    CompetingExplanation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Consequence {
    Informational,
    ReversibleLocal,
    Consequential,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub id: ProposalId,
    pub revision: u32,
    pub workflow: WorkflowId,
    pub tool: String,
    pub summary: String,
    pub consequence: Consequence,
    pub stage: ProposalStage,
    /// Until when it can run while it is ready. One that an earlier release stored has no time yet.
    #[serde(default)]
    pub expires_at: Option<Time>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProposalStage {
    /// It needed no human when it was proposed.
    Ready(HeldCall),
    /// Its arguments and its fate are now the approval's.
    Held(ApprovalId),
    Ran(CallId),
    /// It expired, its connection ended, or it may have run before a backup was restored.
    Void,
}

impl Evidence {
    pub fn of_run(tool: &str, call: CallId, outcome: Outcome) -> Self {
        Self {
            kind: EvidenceKind::Fact,
            claim: format!("{tool} was run, with the outcome {outcome}"),
            source_identity: "doorward".to_owned(),
            provenance: Some(format!("receipt {call}")),
            confidence: None,
        }
    }
}

impl Workflow {
    pub fn start(
        id: WorkflowId,
        by: &Caller,
        intent: String,
        scenario: Option<String>,
        now: Time,
    ) -> Self {
        Self {
            id,
            revision: 0,
            connection: by.connection().id,
            clearance: by.clearance(),
            intent,
            scenario,
            started_at: now,
            evidence: Vec::new(),
            proposals: Vec::new(),
            marks: by.marks().kinds().collect(),
        }
    }

    pub fn hands_over(&self) -> HandedData {
        self.marks.iter().map(|kind| (*kind, MarkSource::Workflow)).collect()
    }

    /// Whether it was written under a mark that has since been lifted.
    pub fn outlives_a_mark(&self, caller: &Caller, flow: &FlowPolicy) -> bool {
        self.marks.iter().any(|kind| flow.tracks(*kind) && !caller.marks().cover(*kind))
    }

    /// For anyone else it does not exist, and neither does it once its connection's zone is lowered.
    pub fn is_open_to(&self, caller: &Caller) -> bool {
        self.connection == caller.connection().id && caller.may_hold(self.clearance)
    }

    pub fn with_evidence(mut self, writer: &Caller, evidence: Evidence) -> Result<Self, Invalid> {
        if evidence.kind == EvidenceKind::Fact {
            return Err(Invalid::new("only the server records a FACT; use OBSERVATION"));
        }
        self.evidence.push(evidence);
        self.written_by(writer)
    }

    pub fn with_proposal(mut self, writer: &Caller, proposal: ProposalId) -> Result<Self, Invalid> {
        self.proposals.push(proposal);
        self.written_by(writer)
    }

    fn written_by(self, writer: &Caller) -> Result<Self, Invalid> {
        if self.evidence.len() > MAX_EVIDENCE || self.proposals.len() > MAX_PROPOSALS {
            return Err(Invalid(format!(
                "a workflow holds {MAX_EVIDENCE} pieces of evidence and {MAX_PROPOSALS} actions; start another"
            )));
        }
        Ok(Self {
            revision: self.revision + 1,
            clearance: self.clearance.max(writer.clearance()),
            marks: self.marks.iter().copied().chain(writer.marks().kinds()).collect(),
            ..self
        })
    }
}

impl Proposal {
    pub fn at(self, stage: ProposalStage) -> Self {
        Self { stage, revision: self.revision + 1, ..self }
    }

    /// As it is now, to be stored over its running.
    pub fn not_run(self) -> Self {
        Self { revision: self.revision + 2, ..self }
    }

    /// `None` unless it could still run with no approval.
    pub fn voided(self) -> Option<Self> {
        self.expiry_due().map(|_| self.at(ProposalStage::Void))
    }

    /// How much of its connection's limit it takes while it is ready, so that bytes are bounded too.
    pub fn weight(&self) -> u32 {
        let ProposalStage::Ready(held) = &self.stage else { return 0 };
        u32::try_from(1 + held.arguments.len() / (KIB_PER_WEIGHT << 10)).unwrap_or(u32::MAX)
    }

    /// When [`Self::expire`] is due, if it ever is.
    pub fn expiry_due(&self) -> Option<Time> {
        matches!(self.stage, ProposalStage::Ready(_))
            .then(|| self.expires_at.unwrap_or(Time::from_millis(0)))
    }

    /// What to store over it at `now`, if anything.
    pub fn expire(self, now: Time) -> Option<Self> {
        match (self.expiry_due().filter(|end| *end <= now)?, self.expires_at) {
            (_, Some(_)) => self.voided(),
            (_, None) => Some(Self {
                expires_at: Some(now.plus(LIFE_AFTER_UPGRADE)),
                revision: self.revision + 1,
                ..self
            }),
        }
    }

    /// Its stage, even if its expiry is not stored yet.
    pub fn stage_at(&self, now: Time) -> &ProposalStage {
        match (&self.stage, self.expires_at) {
            (ProposalStage::Ready(_), Some(end)) if end <= now => &ProposalStage::Void,
            (stage, _) => stage,
        }
    }
}

/// These hold the agent's words, which must not reach a log.
impl std::fmt::Debug for Workflow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Workflow({})", self.id)
    }
}

impl std::fmt::Debug for Proposal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Proposal({})", self.id)
    }
}
