//! The use cases behind the console. This file says which role each one needs.

mod connections;
mod ledger;
mod requests;
mod sign_in;
mod tally;
mod tools;

use std::{ops::Range, sync::Arc};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use secrecy::SecretString;
use tokio::sync::Semaphore;

pub use self::sign_in::invite_first_owner;
use super::{
    delivery::Delivery,
    receipts,
    records::{ChangeError, Records},
    setup::Setup,
    tenant::Tenant,
};
use crate::{
    domain::{
        activity::Period,
        connection::Connection,
        digest::Digest,
        id::{ApprovalId, CallId, ConnectionId},
        ledger::{gist::FeedFilter, head::Row, receipt::Receipt},
        time::Time,
        user::{Human, Role},
        zone::Zones,
    },
    ports::{
        activity::Activity,
        console::{
            Chain, ConnectionChange, ConnectionFile, ConnectionStatus, ConsoleGate, Feed, KeyOrder,
            Overview, RequestFile, Requests, Setback, Toolbox,
        },
        human_gate::Decision,
        journal::CommitError,
        sessions::Sessions,
    },
};

/// Each takes 19 MiB and a core, which a flood of sign-ins must not take from the agents' calls.
const PASSWORD_CHECKS_AT_ONCE: usize = 2;

pub struct Console {
    records: Records,
    sessions: Arc<dyn Sessions>,
    activity: Arc<dyn Activity>,
    delivery: Arc<Delivery>,
    setup: ArcSwap<Setup>,
    password_checks: Arc<Semaphore>,
    /// For known browsers, which do not queue behind strangers.
    known_password_checks: Arc<Semaphore>,
}

/// One human at work in their own tenant. Only [`Console::desk`] makes one, once it has checked
/// their role.
struct Desk<'a> {
    human: &'a Human,
    tenant: Arc<Tenant>,
    setup: Arc<Setup>,
    records: &'a Records,
    activity: &'a dyn Activity,
    delivery: &'a Delivery,
}

impl Console {
    pub fn new(
        records: Records,
        sessions: Arc<dyn Sessions>,
        activity: Arc<dyn Activity>,
        delivery: Arc<Delivery>,
        setup: Setup,
    ) -> Self {
        let password_checks = Arc::new(Semaphore::new(PASSWORD_CHECKS_AT_ONCE));
        Self {
            records,
            sessions,
            activity,
            delivery,
            setup: ArcSwap::from_pointee(setup),
            password_checks,
            known_password_checks: Arc::new(Semaphore::new(1)),
        }
    }

    pub fn reload(&self, setup: Setup) {
        self.setup.store(Arc::new(setup));
    }

    fn desk<'a>(&'a self, human: &'a Human, needed: Role) -> Result<Desk<'a>, Setback> {
        human.require(needed)?;
        let setup = self.setup.load_full();
        let tenant = setup.tenants.get(human.tenant()).ok_or(Setback::NotFound)?.clone();
        let Self { records, activity, delivery, .. } = self;
        Ok(Desk { human, tenant, setup, records, activity: &**activity, delivery })
    }
}

#[async_trait]
impl ConsoleGate for Console {
    fn now(&self) -> Time {
        self.records.clock.now()
    }

    async fn overview(&self, human: &Human, period: Period) -> Result<Overview, Setback> {
        Ok(self.desk(human, Role::Auditor)?.overview(period).await?)
    }

    async fn feed(
        &self,
        human: &Human,
        filter: &FeedFilter,
        before: Option<u64>,
    ) -> Result<Feed, Setback> {
        Ok(self.desk(human, Role::Auditor)?.feed(filter, before).await?)
    }

    async fn call(&self, human: &Human, id: CallId) -> Result<Vec<Row>, Setback> {
        let Desk { records, .. } = self.desk(human, Role::Auditor)?;
        receipts::rows_of_call(records, human.tenant(), id, |_| true)
            .await?
            .ok_or(Setback::NotFound)
    }

    async fn receipt(&self, human: &Human, id: CallId) -> Result<Receipt, Setback> {
        let Desk { records, .. } = self.desk(human, Role::Auditor)?;
        receipts::of_call(records, human.tenant(), id).await?.ok_or(Setback::NotFound)
    }

    async fn chain(&self, human: &Human, before: Option<u64>) -> Result<Chain, Setback> {
        Ok(self.desk(human, Role::Auditor)?.chain(before).await?)
    }

    async fn checkpoint(&self, human: &Human) -> Result<String, Setback> {
        let Desk { records, .. } = self.desk(human, Role::Auditor)?;
        Ok(receipts::checkpoint(records, human.tenant()).await?)
    }

    async fn pending(&self, human: &Human) -> Result<u32, Setback> {
        let Desk { records, .. } = self.desk(human, Role::Approver)?;
        Ok(records.approvals.count_all_pending(human.tenant(), self.now()).await?)
    }

    async fn requests(&self, human: &Human, places: Range<usize>) -> Result<Requests, Setback> {
        Ok(self.desk(human, Role::Approver)?.requests(places).await?)
    }

    async fn request(&self, human: &Human, id: ApprovalId) -> Result<RequestFile, Setback> {
        self.desk(human, Role::Approver)?.request(id).await
    }

    async fn decide(&self, human: &Human, decision: &Decision) -> Result<(), Setback> {
        self.desk(human, Role::Approver)?.decide(decision).await
    }

    fn zones(&self, human: &Human) -> Result<Zones, Setback> {
        Ok(self.desk(human, Role::Owner)?.setup.zones.clone())
    }

    async fn connections(&self, human: &Human) -> Result<Vec<ConnectionStatus>, Setback> {
        Ok(self.desk(human, Role::Owner)?.statuses(|_| true).await?)
    }

    async fn connection(&self, human: &Human, id: ConnectionId) -> Result<ConnectionFile, Setback> {
        self.desk(human, Role::Owner)?.connection(id).await
    }

    async fn create_key(
        &self,
        human: &Human,
        order: KeyOrder,
    ) -> Result<(Connection, SecretString), Setback> {
        self.desk(human, Role::Owner)?.create_key(order).await
    }

    async fn change_connection(
        &self,
        human: &Human,
        id: ConnectionId,
        change: ConnectionChange,
    ) -> Result<(), Setback> {
        self.desk(human, Role::Owner)?.change_connection(id, change, self).await
    }

    async fn tools(&self, human: &Human) -> Result<Toolbox, Setback> {
        Ok(self.desk(human, Role::Owner)?.tools().await?)
    }

    async fn accept_tool(&self, human: &Human, name: &str, shown: Digest) -> Result<(), Setback> {
        self.desk(human, Role::Owner)?.accept_tool(name, shown).await
    }
}

impl From<ChangeError> for Setback {
    fn from(error: ChangeError) -> Self {
        match error {
            ChangeError::Invalid(why) => why.into(),
            ChangeError::Commit(CommitError::Unavailable(cause)) => cause.into(),
            ChangeError::Stale | ChangeError::Commit(CommitError::Conflict) => {
                Self::Outdated(ChangeError::Stale.to_string())
            }
        }
    }
}
