use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::domain::access::{Classification, Marks, Profile, Trust, Zones};
use crate::domain::approvals::{
    AgentJustification, Approval, ApprovalDecisionError, ApprovalState, StandingApproval,
};
use crate::domain::identity::{
    Connection, ConnectionStatus, PersonLabels, PersonLimits, RelyingParty,
};
use crate::domain::ledger::{
    ChainError, EntryCategory, IntervalCounts, LedgerRow, ParsedLedgerLine, TimeBound, VerifierKey,
};
use crate::domain::notes::{ChangeSet, ChangedFile};
use crate::domain::oauth::AuthorizedClient;
use crate::domain::primitives::{ApprovalId, CallId, Digest, NotePath, Time, UpstreamName};
use crate::domain::primitives::{ConnectionId, Invalid, UndoId, ZoneName};
use crate::domain::sinks::SinkStatus;
use crate::domain::tools::policy::Risk;
use crate::domain::tools::upstream::UnpinnedDefinition;
use crate::domain::tools::{Outcome, Tool, Verdict};
use crate::ports::tools::{ChangePreview, UpstreamStatus};
use crate::ports::unavailable::Result;

pub struct ActivityOverview {
    pub steps: Vec<IntervalCounts>,
    /// How many of the ledger's entries the steps do not count yet.
    pub uncounted: u64,
    pub sinks: Vec<SinkStatus>,
}

#[derive(Default)]
pub struct LedgerEntryBatch {
    pub entries: Vec<ParsedLedgerLine>,
    /// The same, as they are stored.
    pub lines: Vec<Vec<u8>>,
    /// How many of the ledger's first entries are pruned.
    pub pruned: u64,
    /// Whether entries below `rest` could pass.
    pub has_more: bool,
    /// The paths that the note that was asked for stands for, and those that it had or got by moves.
    pub notes: Vec<NotePath>,
    /// The server knows no note by the name that was asked for.
    pub is_unknown_note: bool,
    /// The size of the whole ledger.
    pub size: u64,
    /// The entries below this index were not looked at.
    pub rest: u64,
    /// The search gave up before it had filled the page.
    pub is_cut_short: bool,
    /// How many of the entries that were looked at are damaged.
    pub unreadable: usize,
    /// Nobody is known by the name that was asked for.
    pub is_unknown_person: bool,
}

/// As an auditor gives it. See `EntryFilter`.
#[derive(Default, Clone, PartialEq)]
pub struct FeedQuery {
    pub since: Option<TimeBound>,
    pub until: Option<TimeBound>,
    /// A path, or a part of one.
    pub note: Option<String>,
    pub topic: Option<EntryCategory>,
    pub connection: Option<ConnectionId>,
    /// A part of a name, an e-mail address or a principal.
    pub who: Option<String>,
    pub tool: String,
}

pub struct LedgerChainStatus {
    pub size: u64,
    pub last_hash: Option<Digest>,
    /// A checkpoint and the key that verifies it, or why none can be signed.
    pub signed: Result<(String, VerifierKey)>,
    /// The entries that were reread, and the first fault among them.
    pub checked: Range<u64>,
    /// How many of the first entries are pruned.
    pub pruned: u64,
    pub fault: Option<ChainError>,
}

/// A request passes if it meets every condition that is set.
#[derive(Default, PartialEq)]
pub struct ApprovalQueueFilter {
    /// A part of its headline, its tool's name or its caller's, in any letter case.
    pub text: String,
    pub risk: Option<Risk>,
}

#[derive(Default)]
pub struct ApprovalQueue {
    pub listed: Vec<ApprovalSummary>,
    /// The place of the first that is listed.
    pub start: usize,
    pub total: usize,
    pub standing: Vec<StandingApproval>,
    pub passkeys: PasskeyRequirement,
}

/// Whether a human can sign an approval, and whether they must.
#[derive(Default)]
pub struct PasskeyRequirement {
    /// `None` if they have no passkey.
    pub relying_party: Option<RelyingParty>,
    pub is_required: bool,
}

pub struct ApprovalSummary {
    /// Without its arguments.
    pub approval: Approval,
    pub headline: String,
    /// Its caller, by name.
    pub who: String,
    /// `None` if the call can no longer run.
    pub risk: Option<Risk>,
    /// How many count towards its quorum.
    pub approvals: u32,
    /// A standing approval will let it run when its agent asks again.
    pub is_covered: bool,
    pub awaits_this_human: bool,
}

pub struct ApprovalDetail {
    /// It holds its arguments only while it can be approved or withdrawn.
    pub approval: Approval,
    pub state: ApprovalState,
    pub clearance: Classification,
    pub claims: Option<AgentJustification>,
    /// `None` once it is closed, and when its connection can no longer run the very call.
    pub preview_now: Option<CallPreview>,
    /// Why it could not run now, even if it were approved.
    pub obstacle: Option<String>,
    /// Why this human's approval would not count.
    pub why_ineligible: Option<ApprovalDecisionError>,
    pub approvals: u32,
    /// How long a standing approval may last, if it may have one.
    pub standing_max: Option<Duration>,
    pub may_become_a_grant: bool,
    /// The live standing approval that came with it.
    pub standing: Option<StandingApproval>,
    /// Each call that ran on it, with its outcome once it has one.
    pub runs: Vec<(CallId, Option<Outcome>)>,
    /// The latest of the same tool to the same connection.
    pub denials: Vec<Approval>,
    /// Another request that waits for this human.
    pub next: Option<ApprovalId>,
    pub passkeys: PasskeyRequirement,
}

/// What running a held call would do now.
pub struct CallPreview {
    pub tool: Arc<Tool>,
    pub preview: ChangePreview,
}

pub struct ConnectionSummary {
    pub connection: Connection,
    pub status: ConnectionStatus,
    /// It is shut out because its owner is disabled or suspended, or has lost their role or their profile.
    pub is_orphaned: bool,
    pub lacks_profile: bool,
    /// Its OAuth client has no tokens any more, and needs a new consent.
    pub is_signed_out: bool,
    /// Its latest call. Listing tools leaves no trace.
    pub last_use: Option<Time>,
    pub marks: Marks,
    pub profile: Option<Arc<Profile>>,
    /// As its profile and its person's limits leave it.
    pub trust: Trust,
    pub limits: PersonLimits,
}

/// What a human may give a new connection.
pub struct ConnectionTerms {
    pub zones: Zones,
    pub profile: Option<Arc<Profile>>,
}

/// A stretch of the ledger, oldest first.
pub struct ExportPage {
    pub rows: Vec<LedgerRow>,
    /// The index to go on from, unless that is the end.
    pub next: Option<u64>,
    pub labels: PersonLabels,
}

impl ConnectionTerms {
    pub fn allows(&self, zone: &ZoneName) -> bool {
        self.profile.as_ref().is_none_or(|profile| profile.allows_zone(zone, &self.zones))
    }

    pub fn require(&self, zone: &ZoneName, trust: Trust) -> Result<(), Invalid> {
        self.zones.require(zone)?;
        self.profile
            .as_ref()
            .map_or(Ok(()), |profile| profile.require_within(zone, trust, &self.zones))
    }

    pub fn usual_trust(&self) -> Trust {
        self.profile.as_ref().map(|profile| profile.trust).unwrap_or_default()
    }
}

pub struct ConnectionDetail {
    pub has_notes: bool,
    /// About limits that match nothing.
    pub warnings: Vec<String>,
    pub zones: Zones,
    pub summary: ConnectionSummary,
    pub holder: Option<AuthorizedClient>,
    /// Each tool with the best verdict that a call of it can get. Empty if it is shut out.
    pub best_verdicts: Vec<(Arc<Tool>, Verdict)>,
    /// Newest first.
    pub recent: Vec<ParsedLedgerLine>,
}

#[derive(Default)]
pub struct ToolOverview {
    pub tools: Vec<Arc<Tool>>,
    /// By governed name. In a collision, a name has several.
    pub waiting: BTreeMap<String, Vec<UnpinnedDefinition>>,
    /// As this replica sees them.
    pub upstreams: Vec<(UpstreamName, UpstreamStatus)>,
    /// For each upstream that a human logs in to, whether this human's connections have a login there.
    pub logins: BTreeMap<UpstreamName, bool>,
    pub collisions: Vec<String>,
    /// What the owner must attend to.
    pub warnings: Vec<String>,
}

pub struct NoteChangesView {
    pub connection: Connection,
    pub set: ChangeSet,
    /// A page of its entries, each with its text before the changes and now, if that can be had.
    pub page: Vec<(ChangedFile, Option<[Option<String>; 2]>)>,
    /// The latest undos of this connection's changes.
    pub undos: Vec<(UndoId, Time)>,
}
