use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use tokio::sync::Semaphore;
use url::Url;

use super::authorized_admin::AuthorizedAdmin;
use crate::app::identity::{CurrentConfig, SsoUsers, labels, while_unchanged};
use crate::app::sinks::SinkDelivery;
use crate::app::stores::AuthorityStores;
use crate::app::tenants::Tenant;
use crate::app::upstream_login::UpstreamLogins;
use crate::domain::access::Classification;
use crate::domain::identity::{Connection, Human, PersonLabels, Role};
use crate::domain::ledger::{ChartPeriod, ExportQuery, LedgerRow, Receipt};
use crate::domain::notes::{ChangeNumber, ChangeSelection};
use crate::domain::oauth::upstream::LoginResponse;
use crate::domain::primitives::{
    ApprovalId, CallId, ConnectionId, Digest, Invalid, NotePath, Principal, Time, UndoId,
    UpstreamName,
};
use crate::ports::Unavailable;
use crate::ports::inbound::{
    ActivityOverview, AdminApi, AdminError, ApprovalDecision, ApprovalDetail, ApprovalQueue,
    ApprovalQueueFilter, ConnectionDetail, ConnectionSummary, ConnectionTerms, ConnectionUpdate,
    CreateKeyRequest, ExportPage, FeedQuery, LedgerChainStatus, LedgerEntryBatch, NoteChangesView,
    PasskeyPrompt, ToolOverview, UndoDecision,
};
use crate::ports::notes::KnownPaths;
use crate::ports::store::{ActivityStore, ConnectionQuery, SessionStore};

/// Each takes 19 MiB and a core, which a flood of sign-ins must not take from the agents' calls.
const PASSWORD_CHECKS_AT_ONCE: usize = 2;

pub struct AdminService {
    pub(super) stores: AuthorityStores,
    pub(super) sessions: Arc<dyn SessionStore>,
    activity: Arc<dyn ActivityStore>,
    delivery: Arc<SinkDelivery>,
    pub(super) config: CurrentConfig,
    pub(super) sso_users: SsoUsers,
    pub(super) password_checks: Arc<Semaphore>,
    /// For known browsers, which do not queue behind strangers.
    pub(super) known_password_checks: Arc<Semaphore>,
}

impl AdminService {
    pub fn new(
        stores: AuthorityStores,
        sessions: Arc<dyn SessionStore>,
        activity: Arc<dyn ActivityStore>,
        delivery: Arc<SinkDelivery>,
        sso_users: SsoUsers,
    ) -> Self {
        let password_checks = Arc::new(Semaphore::new(PASSWORD_CHECKS_AT_ONCE));
        Self {
            stores,
            sessions,
            activity,
            delivery,
            config: sso_users.config.clone(),
            sso_users,
            password_checks,
            known_password_checks: Arc::new(Semaphore::new(1)),
        }
    }

    pub(super) fn authorize<'a>(
        &'a self,
        human: &'a Human,
        needed: Role,
    ) -> Result<AuthorizedAdmin<'a>, AdminError> {
        human.require(needed)?;
        self.authorize_own(human, needed)
    }

    /// Also for a member, who then reaches only their own connections.
    fn authorize_own<'a>(
        &'a self,
        human: &'a Human,
        needed: Role,
    ) -> Result<AuthorizedAdmin<'a>, AdminError> {
        let reach = human.reach(needed)?;
        let config = self.config.load_full();
        let tenant = config.tenants.get(human.tenant()).ok_or(AdminError::NotFound)?.clone();
        let Self { stores, activity, delivery, .. } = self;
        Ok(AuthorizedAdmin {
            human,
            reach,
            tenant,
            config,
            stores,
            activity: &**activity,
            delivery,
        })
    }
}

#[async_trait]
impl AdminApi for AdminService {
    fn now(&self) -> Time {
        self.stores.clock.now()
    }

    async fn overview(
        &self,
        human: &Human,
        period: ChartPeriod,
    ) -> Result<ActivityOverview, AdminError> {
        Ok(self.authorize(human, Role::Auditor)?.overview(period).await?)
    }

    async fn feed(
        &self,
        human: &Human,
        query: &FeedQuery,
        before: Option<u64>,
    ) -> Result<LedgerEntryBatch, AdminError> {
        self.authorize(human, Role::Auditor)?.feed(query, before).await
    }

    async fn export(
        &self,
        human: &Human,
        query: &ExportQuery,
        from: u64,
        limit: u32,
    ) -> Result<ExportPage, AdminError> {
        self.authorize(human, Role::Auditor)?.export(query, from, limit).await
    }

    async fn labels(
        &self,
        human: &Human,
        principals: Vec<Principal>,
    ) -> Result<PersonLabels, AdminError> {
        Ok(labels(&self.stores, human.tenant(), principals).await?)
    }

    async fn note_paths(
        &self,
        human: &Human,
        notes: Vec<Digest>,
    ) -> Result<KnownPaths, AdminError> {
        let known = self.authorize(human, Role::Auditor)?.known_paths().await.unwrap_or_default();
        Ok(notes.into_iter().filter_map(|hash| Some((hash, known.get(&hash)?.clone()))).collect())
    }

    async fn entry(&self, human: &Human, index: u64) -> Result<LedgerRow, AdminError> {
        let AuthorizedAdmin { stores, .. } = self.authorize(human, Role::Auditor)?;
        let row = stores
            .ledger
            .rows(human.tenant(), index, 1)
            .await?
            .pop()
            .ok_or(AdminError::NotFound)?;
        if row.index == index { Ok(row) } else { Err(AdminError::Pruned) }
    }

    async fn call(&self, human: &Human, id: CallId) -> Result<Vec<LedgerRow>, AdminError> {
        let may_see = self.authorize_own(human, Role::Auditor)?.may_see_entry().await?;
        Ok(self.stores.receipts.rows_of_call(human.tenant(), id, may_see).await??)
    }

    async fn receipt(&self, human: &Human, id: CallId) -> Result<Receipt, AdminError> {
        let may_see = self.authorize_own(human, Role::Auditor)?.may_see_entry().await?;
        Ok(self.stores.receipts.of_call(human.tenant(), id, may_see).await??)
    }

    async fn chain(
        &self,
        human: &Human,
        before: Option<u64>,
    ) -> Result<LedgerChainStatus, AdminError> {
        Ok(self.authorize(human, Role::Auditor)?.chain(before).await?)
    }

    async fn checkpoint(&self, human: &Human) -> Result<String, AdminError> {
        let AuthorizedAdmin { stores, .. } = self.authorize(human, Role::Auditor)?;
        Ok(stores.receipts.checkpoint(human.tenant()).await?)
    }

    async fn pending(&self, human: &Human) -> Result<u32, AdminError> {
        let person = human.reach(Role::Approver)?.person();
        Ok(self.stores.approvals.count_all_pending(human.tenant(), person, self.now()).await?)
    }

    async fn requests(
        &self,
        human: &Human,
        filter: &ApprovalQueueFilter,
        places: Range<usize>,
    ) -> Result<ApprovalQueue, AdminError> {
        self.authorize_own(human, Role::Approver)?.queue(filter, places).await
    }

    async fn request(&self, human: &Human, id: ApprovalId) -> Result<ApprovalDetail, AdminError> {
        self.authorize_own(human, Role::Approver)?.request(id).await
    }

    async fn decide(&self, human: &Human, decision: &ApprovalDecision) -> Result<(), AdminError> {
        let work = |human| async move {
            self.authorize_own(&human, Role::Approver)?.decide(decision).await
        };
        while_unchanged(&self.stores, human, work).await
    }

    async fn challenge(
        &self,
        human: &Human,
        decisions: &[ApprovalDecision],
    ) -> Result<PasskeyPrompt, AdminError> {
        self.authorize_own(human, Role::Approver)?.challenge(decisions).await
    }

    async fn undo(
        &self,
        human: &Human,
        request: ApprovalId,
        undo: &UndoDecision,
    ) -> Result<(), AdminError> {
        let work = |human| async move {
            let review = self.authorize_own(&human, Role::Approver)?.review();
            Ok(review.undo(request, undo).await?)
        };
        while_unchanged(&self.stores, human, work).await
    }

    fn terms(&self, human: &Human) -> Result<ConnectionTerms, AdminError> {
        Ok(self.authorize_own(human, Role::Owner)?.config.terms_for(human)?)
    }

    async fn connections(
        &self,
        human: &Human,
        query: ConnectionQuery,
    ) -> Result<Vec<ConnectionSummary>, AdminError> {
        Ok(self.authorize_own(human, Role::Owner)?.find_connections(query).await?)
    }

    async fn connection(
        &self,
        human: &Human,
        id: ConnectionId,
    ) -> Result<ConnectionDetail, AdminError> {
        self.authorize_own(human, Role::Owner)?.connection(id).await
    }

    async fn create_key(
        &self,
        human: &Human,
        request: CreateKeyRequest,
    ) -> Result<(Connection, SecretString), AdminError> {
        let request = &request;
        let work = |human| async move {
            self.authorize_own(&human, Role::Owner)?.create_key(request.clone()).await
        };
        while_unchanged(&self.stores, human, work).await
    }

    async fn change_connection(
        &self,
        human: &Human,
        id: ConnectionId,
        change: ConnectionUpdate,
    ) -> Result<(), AdminError> {
        let change = &change;
        let work = |human| async move {
            self.authorize_own(&human, Role::Owner)?
                .change_connection(id, change.clone(), self)
                .await
        };
        while_unchanged(&self.stores, human, work).await
    }

    async fn note_changes(
        &self,
        human: &Human,
        connection: ConnectionId,
        selection: ChangeSelection,
        places: Range<usize>,
    ) -> Result<NoteChangesView, AdminError> {
        self.authorize(human, Role::Owner)?.note_changes(connection, selection, places).await
    }

    async fn undo_note_changes(
        &self,
        human: &Human,
        selection: ChangeSelection,
        through: ChangeNumber,
    ) -> Result<Option<UndoId>, AdminError> {
        self.authorize(human, Role::Owner)?.undo_note_changes(selection, through).await
    }

    async fn label_note(
        &self,
        human: &Human,
        path: &NotePath,
        label: Classification,
    ) -> Result<(), AdminError> {
        let work = |human| async move {
            self.authorize(&human, Role::Owner)?.label_note(path, label).await
        };
        while_unchanged(&self.stores, human, work).await
    }

    async fn tools(&self, human: &Human) -> Result<ToolOverview, AdminError> {
        Ok(self.authorize_own(human, Role::Owner)?.tools().await?)
    }

    async fn accept_tool(
        &self,
        human: &Human,
        name: &str,
        shown: Digest,
    ) -> Result<(), AdminError> {
        let work = |human| async move {
            self.authorize(&human, Role::Owner)?.accept_tool(name, shown).await
        };
        while_unchanged(&self.stores, human, work).await
    }

    async fn log_in_upstream(
        &self,
        human: &Human,
        upstream: &UpstreamName,
        browser: Digest,
    ) -> Result<Url, AdminError> {
        let logins = self.authorize_own(human, Role::Owner)?.logins_at(upstream)?.clone();
        let begun = logins.begin(human.user(), human.principal(), Some(browser)).await;
        Ok(begun.map_err(|why| Invalid(format!("cannot log in to `{upstream}`: {why}")))?.0)
    }

    async fn log_out_upstream(
        &self,
        human: &Human,
        upstream: &UpstreamName,
    ) -> Result<(), AdminError> {
        let logins = self.authorize_own(human, Role::Owner)?.logins_at(upstream)?.clone();
        Ok(logins.log_out(human.user(), human.principal()).await.map(drop)?)
    }

    async fn finish_upstream_login(
        &self,
        response: LoginResponse,
    ) -> Result<UpstreamName, AdminError> {
        let key = Digest::of(&response.state);
        let unknown = || {
            Invalid::new(
                "this login was not begun here, or was begun over ten minutes ago; begin it again",
            )
        };
        let request =
            self.stores.logins.login_request(&key, self.now()).await?.ok_or_else(unknown)?;
        let (name, tenant) =
            (request.upstream.clone(), self.config.load().tenants.get(&request.tenant).cloned());
        let tenant = tenant.ok_or(AdminError::NotFound)?;
        let (logins, finishing) = (logins_of(&tenant, &name)?, logins_of(&tenant, &name)?);
        // A code works once, so this goes on if the browser leaves.
        tokio::spawn(async move { finishing.finish(request, response).await })
            .await
            .map_err(Unavailable::new)??;
        logins
            .outcome(&key)
            .await?
            .map_err(|why| Invalid(format!("the login to `{name}` failed: {why}")))?;
        tenant.upstream(&name).inspect(|upstream| upstream.link.reconnect());
        Ok(name)
    }
}

fn logins_of(tenant: &Tenant, upstream: &UpstreamName) -> Result<UpstreamLogins, AdminError> {
    tenant.upstream(upstream).and_then(|it| it.logins.clone()).ok_or(AdminError::NotFound)
}
