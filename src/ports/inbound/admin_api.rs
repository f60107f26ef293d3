//! What the console and `/admin/*` may ask for a human. No agent can reach it.

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use super::admin_error::AdminError;
use super::admin_views::{
    ActivityOverview, ApprovalDetail, ApprovalQueue, ApprovalQueueFilter, ConnectionDetail,
    ConnectionSummary, ConnectionTerms, ExportPage, FeedQuery, LedgerChainStatus, LedgerEntryBatch,
    NoteChangesView, ToolOverview,
};
use super::approval_api::{ApprovalDecision, UndoDecision};
use super::directory_api::PersonUpdate;
use super::sign_in_api::PasskeyPrompt;
use crate::domain::access::{Classification, Grant, NamePattern, Scopes, ToolAccess};
use crate::domain::identity::{Connection, ConnectionEdit, Human, PersonLabels};
use crate::domain::ledger::{ChartPeriod, ExportQuery, LedgerRow, Receipt};
use crate::domain::notes::{ChangeNumber, ChangeSelection};
use crate::domain::oauth::upstream::LoginResponse;
use crate::domain::primitives::{
    ApprovalId, CallId, ConnectionId, ConnectionName, Digest, NotePath, Principal, Time, UndoId,
    UpstreamName, UserName,
};
use crate::ports::notes::KnownPaths;
use crate::ports::store::ConnectionQuery;

/// Every method checks the human's role and acts within their tenant, so that another tenant's id
/// is [`AdminError::NotFound`], as is anyone else's for a member. A change is made only if the human is
/// as they were when they were admitted. No method reads more than a bounded part of the ledger.
#[async_trait]
pub trait AdminApi: Send + Sync {
    /// By the clock that requests expire by.
    fn now(&self) -> Time;

    async fn overview(
        &self,
        human: &Human,
        period: ChartPeriod,
    ) -> Result<ActivityOverview, AdminError>;

    /// The entries that pass, newest first, from those whose index is below `before`.
    async fn feed(
        &self,
        human: &Human,
        query: &FeedQuery,
        before: Option<u64>,
    ) -> Result<LedgerEntryBatch, AdminError>;

    /// The entries that pass, from the index `from` on. A page may be short, or empty, before the end.
    async fn export(
        &self,
        human: &Human,
        query: &ExportQuery,
        from: u64,
        limit: u32,
    ) -> Result<ExportPage, AdminError>;

    /// For principals that the human has been shown.
    async fn labels(
        &self,
        human: &Human,
        principals: Vec<Principal>,
    ) -> Result<PersonLabels, AdminError>;

    /// The paths of those of these notes that the server knows. It fails for no fault of the notes' store.
    async fn note_paths(&self, human: &Human, notes: Vec<Digest>)
    -> Result<KnownPaths, AdminError>;

    async fn entry(&self, human: &Human, index: u64) -> Result<LedgerRow, AdminError>;

    /// The entries of the call's receipt, in order.
    async fn call(&self, human: &Human, id: CallId) -> Result<Vec<LedgerRow>, AdminError>;

    async fn receipt(&self, human: &Human, id: CallId) -> Result<Receipt, AdminError>;

    /// Rereads some of the entries whose index is below `before`, the newest of them.
    async fn chain(
        &self,
        human: &Human,
        before: Option<u64>,
    ) -> Result<LedgerChainStatus, AdminError>;

    async fn checkpoint(&self, human: &Human) -> Result<String, AdminError>;

    /// How many requests wait for a decision.
    async fn pending(&self, human: &Human) -> Result<u32, AdminError>;

    /// These places among the open requests that pass, the soonest to expire first. If there are too
    /// few, it gives the last that there are.
    async fn requests(
        &self,
        human: &Human,
        filter: &ApprovalQueueFilter,
        places: Range<usize>,
    ) -> Result<ApprovalQueue, AdminError>;

    /// In any state.
    async fn request(&self, human: &Human, id: ApprovalId) -> Result<ApprovalDetail, AdminError>;

    /// A repeat of the human's own last decision changes nothing, and is no error.
    async fn decide(&self, human: &Human, decision: &ApprovalDecision) -> Result<(), AdminError>;

    /// What one of the human's passkeys must sign, for those of these decisions that can still be made.
    async fn challenge(
        &self,
        human: &Human,
        decisions: &[ApprovalDecision],
    ) -> Result<PasskeyPrompt, AdminError>;

    async fn undo(
        &self,
        human: &Human,
        request: ApprovalId,
        undo: &UndoDecision,
    ) -> Result<(), AdminError>;

    fn terms(&self, human: &Human) -> Result<ConnectionTerms, AdminError>;

    /// Newest first.
    async fn connections(
        &self,
        human: &Human,
        query: ConnectionQuery,
    ) -> Result<Vec<ConnectionSummary>, AdminError>;

    async fn connection(
        &self,
        human: &Human,
        id: ConnectionId,
    ) -> Result<ConnectionDetail, AdminError>;

    /// Its secret is returned this once.
    async fn create_key(
        &self,
        human: &Human,
        request: CreateKeyRequest,
    ) -> Result<(Connection, SecretString), AdminError>;

    async fn change_connection(
        &self,
        human: &Human,
        id: ConnectionId,
        change: ConnectionUpdate,
    ) -> Result<(), AdminError>;

    /// What the connection changed in the notes, with the texts of these places among the files.
    async fn note_changes(
        &self,
        human: &Human,
        connection: ConnectionId,
        selection: ChangeSelection,
        places: Range<usize>,
    ) -> Result<NoteChangesView, AdminError>;

    /// Takes back the selected changes, as far as `through`. `None` if there was nothing to undo.
    async fn undo_note_changes(
        &self,
        human: &Human,
        selection: ChangeSelection,
        through: ChangeNumber,
    ) -> Result<Option<UndoId>, AdminError>;

    /// Gives a note a label, which may be lower than the one that it has.
    async fn label_note(
        &self,
        human: &Human,
        path: &NotePath,
        label: Classification,
    ) -> Result<(), AdminError>;

    /// A member gets only the upstreams at which each user logs in.
    async fn tools(&self, human: &Human) -> Result<ToolOverview, AdminError>;

    /// Pins the tool's waiting definition, if it is still the one that was `shown`.
    async fn accept_tool(&self, human: &Human, name: &str, shown: Digest)
    -> Result<(), AdminError>;

    /// Returns where to send their browser, which `browser` stands for.
    async fn log_in_upstream(
        &self,
        human: &Human,
        upstream: &UpstreamName,
        browser: Digest,
    ) -> Result<Url, AdminError>;

    async fn log_out_upstream(
        &self,
        human: &Human,
        upstream: &UpstreamName,
    ) -> Result<(), AdminError>;

    /// It takes no human, as the response's `state` stands for the one who began the login.
    async fn finish_upstream_login(
        &self,
        response: LoginResponse,
    ) -> Result<UpstreamName, AdminError>;
}

#[derive(Clone)]
pub struct CreateKeyRequest {
    pub name: ConnectionName,
    pub settings: ConnectionEdit,
    pub lifetime: Option<Duration>,
    /// `None` for all.
    pub scopes: Option<Scopes>,
    /// `None` for its maker. Only an owner may name another.
    pub owner: Option<UserName>,
    /// See `NewApiKey`.
    pub entropy: Option<Digest>,
}

/// A member may only revoke their own, and lift their marks.
#[derive(Clone)]
pub enum ConnectionUpdate {
    /// For the tool with exactly this name.
    Access(NamePattern, ToolAccess),
    /// The password is looked at only if the zone is raised.
    Edit(ConnectionEdit, SecretString),
    /// `None` clears the grant for exactly that glob.
    Grant(NamePattern, Option<Grant>),
    /// With the time of the newest mark that its human was shown.
    LiftMarks(Option<Time>),
    Revoke,
    /// For its person, under every client.
    Person(PersonUpdate),
}
