use std::{collections::BTreeMap, ops::Range, sync::Arc};

use crate::domain::access::Classification;
use crate::domain::approvals::{AgentJustification, Approval, ApprovalState};
use crate::domain::identity::{Connection, ConnectionStatus};
use crate::domain::ledger::{ChainError, EntrySummary, IntervalCounts, VerifierKey};
use crate::domain::oauth::AuthorizedClient;
use crate::domain::primitives::{ApprovalId, Digest, Principal, Time, UpstreamName, ZoneName};
use crate::domain::sinks::SinkStatus;
use crate::domain::tools::upstream::UnpinnedDefinition;
use crate::domain::tools::{Tool, Verdict};
use crate::ports::tools::{ChangePreview, UpstreamStatus};
use crate::ports::unavailable::Result;

pub struct ActivityOverview {
    pub steps: Vec<IntervalCounts>,
    /// How many of the ledger's entries the steps do not count yet.
    pub uncounted: u64,
    pub sinks: Vec<SinkStatus>,
}

#[derive(Default)]
pub struct EntryPage {
    pub entries: Vec<EntrySummary>,
    /// The size of the whole ledger.
    pub size: u64,
    /// The entries below this index were not looked at.
    pub rest: u64,
    /// The search gave up before it had filled the page.
    pub is_cut_short: bool,
    /// How many of the entries that were looked at are damaged.
    pub unreadable: usize,
}

pub struct ChainStatus {
    pub size: u64,
    pub last_hash: Option<Digest>,
    /// A checkpoint and the key that verifies it, or why none can be signed.
    pub signed: Result<(String, VerifierKey)>,
    /// The entries that were reread, and the first fault among them.
    pub checked: Range<u64>,
    pub fault: Option<ChainError>,
}

#[derive(Default)]
pub struct ApprovalQueue {
    pub listed: Vec<ApprovalSummary>,
    pub total: usize,
}

pub struct ApprovalSummary {
    pub id: ApprovalId,
    pub state: ApprovalState,
    pub principal: Principal,
    pub zone: ZoneName,
    pub tool: String,
    /// The start of the arguments.
    pub excerpt: String,
    pub expires_at: Time,
}

pub struct ApprovalDetail {
    /// It holds its arguments only while it can be approved or withdrawn.
    pub approval: Approval,
    pub state: ApprovalState,
    pub clearance: Classification,
    pub claims: Option<AgentJustification>,
    /// `None` once it is closed, and when its connection can no longer run the very call.
    pub preview_now: Option<CallPreview>,
}

/// What running a held call would do now.
pub struct CallPreview {
    pub tool: Arc<Tool>,
    pub preview: ChangePreview,
}

pub struct ConnectionSummary {
    pub connection: Connection,
    pub status: ConnectionStatus,
    /// It is shut out because its owner is disabled.
    pub is_orphaned: bool,
    /// Its latest call. Listing tools leaves no trace.
    pub last_use: Option<Time>,
}

pub struct ConnectionDetail {
    pub summary: ConnectionSummary,
    pub holder: Option<AuthorizedClient>,
    /// Each tool with the best verdict that a call of it can get. Empty if it is shut out.
    pub best_verdicts: Vec<(Arc<Tool>, Verdict)>,
    /// Newest first.
    pub recent: Vec<EntrySummary>,
}

pub struct ToolOverview {
    pub tools: Vec<Arc<Tool>>,
    /// By governed name. In a collision, a name has several.
    pub waiting: BTreeMap<String, Vec<UnpinnedDefinition>>,
    /// As this replica sees them.
    pub upstreams: Vec<(UpstreamName, UpstreamStatus)>,
    pub collisions: Vec<String>,
    /// What the owner must attend to in the notes.
    pub warnings: Vec<String>,
}
