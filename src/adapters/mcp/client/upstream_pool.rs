//! An upstream with a child or a session for each connection, or a session for each login. One more,
//! which no call uses, reads its lists, so that nothing of one caller's is listed to another.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use hashlink::LinkedHashMap;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::dialer::{UpstreamDialer, UpstreamEndpoint};
use super::upstream_client::UpstreamClient;
use crate::domain::identity::Caller;
use crate::domain::primitives::{ConnectionId, Digest, UpstreamName};
use crate::domain::tools::{Action, ToolExecutionResult};
use crate::ports::Unavailable;
use crate::ports::store::CommittedPermit;
use crate::ports::tools::{CallContext, ToolSource, Upstream, UpstreamCredentials, UpstreamStatus};

const MAX_CHILDREN: usize = 32;
const MAX_SESSIONS: usize = 1024;
/// The child that lists has nothing else to do.
const LISTER_IDLE: Duration = Duration::from_secs(2);
/// Unless the config says otherwise. A session that is open reads the lists twice a minute.
const SESSION_IDLE: Duration = Duration::from_secs(600);

type ConnectionAndLogin = (Option<ConnectionId>, Option<Digest>);

pub struct UpstreamPool {
    name: UpstreamName,
    route: UpstreamDialer,
    logins: Option<Arc<dyn UpstreamCredentials>>,
    is_isolated: bool,
    lister: UpstreamClient,
    /// The one that was used last is at the back.
    members: Mutex<LinkedHashMap<ConnectionAndLogin, PoolMember>>,
}

struct PoolMember {
    /// Its supervisor and each call in flight hold a reference to this.
    client: Arc<UpstreamClient>,
    _supervisor: AbortOnDropHandle<()>,
}

impl UpstreamPool {
    pub fn new(
        name: UpstreamName,
        route: UpstreamDialer,
        logins: Option<Arc<dyn UpstreamCredentials>>,
        is_isolated: bool,
    ) -> Self {
        let listing =
            UpstreamDialer { idle: (!route.is_http()).then_some(LISTER_IDLE), ..route.clone() };
        let route = UpstreamDialer {
            idle: route.idle.or(route.is_http().then_some(SESSION_IDLE)),
            ..route
        };
        Self {
            lister: UpstreamClient::new(name.clone(), listing),
            name,
            route,
            logins,
            is_isolated,
            members: Mutex::default(),
        }
    }

    /// At the limit, the member that has been unused longest makes room. The error is that limit.
    fn member(&self, Action { caller, login, .. }: &Action) -> Result<Arc<UpstreamClient>, usize> {
        let (key, mut members) =
            ((self.is_isolated.then(|| caller.connection().id), *login), self.members.lock());
        if let Some(member) = members.to_back(&key) {
            return Ok(member.client.clone());
        }
        let limit = if self.route.is_http() { MAX_SESSIONS } else { MAX_CHILDREN };
        if members.len() >= limit {
            let unused = members.iter().find(|(_, member)| Arc::strong_count(&member.client) <= 2);
            let unused = *unused.ok_or(limit)?.0;
            members.remove(&unused);
        }
        let mut route = self.route.clone();
        match &mut route.endpoint {
            UpstreamEndpoint::Http { bearer: Some(bearer), .. } => bearer.login = *login,
            UpstreamEndpoint::Stdio { sandbox: Some(sandbox), .. } => sandbox.connection = key.0,
            _ => {}
        }
        let supervised = Arc::new(UpstreamClient::on_demand(self.name.clone(), route));
        let client = supervised.clone();
        let _supervisor =
            AbortOnDropHandle::new(tokio::spawn(async move { supervised.supervise().await }));
        members.insert(key, PoolMember { client: client.clone(), _supervisor });
        Ok(client)
    }
}

#[async_trait]
impl ToolSource for UpstreamPool {
    async fn login_for(
        &self,
        caller: &Caller,
    ) -> Result<Result<Option<Digest>, String>, Unavailable> {
        match &self.logins {
            Some(logins) => logins.login_for(caller).await,
            None => Ok(Ok(None)),
        }
    }

    async fn run(&self, committed: CommittedPermit, context: &CallContext) -> ToolExecutionResult {
        let member = match self.member(committed.action()) {
            Ok(member) => member,
            Err(limit) => {
                return ToolExecutionResult::not_run(format!(
                    "The upstream `{}` is busy with calls of {limit} other connections. The call did not run.",
                    self.name
                ));
            }
        };
        let result = member.run(committed, context).await;
        if result.not_run {
            // Its tools may have changed, and only the lister's are pinned.
            self.lister.reconnect();
        }
        result
    }
}

#[async_trait]
impl Upstream for UpstreamPool {
    async fn supervise(&self) {
        let _at_the_end = EndMembersOnDrop(self);
        self.lister.supervise().await;
    }

    fn status(&self) -> watch::Receiver<UpstreamStatus> {
        self.lister.status()
    }

    fn refresh(&self) {
        self.lister.refresh();
    }

    fn reconnect(&self) {
        self.lister.reconnect();
    }
}

struct EndMembersOnDrop<'a>(&'a UpstreamPool);

impl Drop for EndMembersOnDrop<'_> {
    fn drop(&mut self) {
        self.0.members.lock().clear();
    }
}
