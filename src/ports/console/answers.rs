use std::{collections::BTreeMap, ops::Range, sync::Arc};

use crate::{
    domain::{
        activity::Step,
        approval::{Approval, State},
        authorization::consent::Holder,
        classification::Classification,
        connection::{Connection, Standing},
        digest::Digest,
        docket::Claims,
        id::ApprovalId,
        ledger::{checkpoint::VerifierKey, gist::Gist, verify::Break},
        name::{Principal, UpstreamName, ZoneName},
        sink::health::SinkStatus,
        time::Time,
        tool::Tool,
        upstream::pins::Waiting,
        verdict::Verdict,
    },
    ports::{Unavailable, tool_source::Preview, upstream::Status},
};

pub struct Overview {
    pub steps: Vec<Step>,
    /// How many of the ledger's entries the steps do not count yet.
    pub uncounted: u64,
    pub sinks: Vec<SinkStatus>,
}

#[derive(Default)]
pub struct Feed {
    pub entries: Vec<Gist>,
    /// The size of the whole ledger.
    pub size: u64,
    /// The entries below this index were not looked at.
    pub rest: u64,
    /// The search gave up before it had filled the page.
    pub is_cut_short: bool,
    /// How many of the entries that were looked at are damaged.
    pub unreadable: usize,
}

pub struct Chain {
    pub size: u64,
    pub last_hash: Option<Digest>,
    /// A checkpoint and the key that verifies it, or why none can be signed.
    pub signed: Result<(String, VerifierKey), Unavailable>,
    /// The entries that were reread, and the first fault among them.
    pub checked: Range<u64>,
    pub fault: Option<Break>,
}

#[derive(Default)]
pub struct Requests {
    pub listed: Vec<RequestGist>,
    pub total: usize,
}

pub struct RequestGist {
    pub id: ApprovalId,
    pub state: State,
    pub principal: Principal,
    pub zone: ZoneName,
    pub tool: String,
    /// The start of the arguments.
    pub glimpse: String,
    pub expires_at: Time,
}

pub struct RequestFile {
    /// It holds its arguments only while it can be approved or withdrawn.
    pub approval: Approval,
    pub state: State,
    pub clearance: Classification,
    pub claims: Option<Claims>,
    /// `None` once it is closed, and when its connection can no longer run the very call.
    pub prospect: Option<Prospect>,
}

/// What running a held call would do now.
pub struct Prospect {
    pub tool: Arc<Tool>,
    pub preview: Preview,
}

pub struct ConnectionStatus {
    pub connection: Connection,
    pub standing: Standing,
    /// It is shut out because its owner is disabled.
    pub is_orphaned: bool,
    /// Its latest call. Listing tools leaves no trace.
    pub last_use: Option<Time>,
}

pub struct ConnectionFile {
    pub status: ConnectionStatus,
    pub holder: Option<Holder>,
    /// Each tool with the best verdict that a call of it can get. Empty if it is shut out.
    pub outlooks: Vec<(Arc<Tool>, Verdict)>,
    /// Newest first.
    pub recent: Vec<Gist>,
}

pub struct Toolbox {
    pub tools: Vec<Arc<Tool>>,
    /// By governed name. In a collision, a name has several.
    pub waiting: BTreeMap<String, Vec<Waiting>>,
    /// As this replica sees them.
    pub upstreams: Vec<(UpstreamName, Status)>,
    pub collisions: Vec<String>,
    /// What the owner must attend to in the notes.
    pub warnings: Vec<String>,
}
