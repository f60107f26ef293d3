use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::sync::Mutex;

use crate::app::identity::CurrentConfig;
use crate::app::stores::AuthorityStores;
use crate::domain::limits::RateWindow;
use crate::domain::oauth::OAuthClient;
use crate::domain::primitives::{ClientId, ConnectionId};
use crate::ports::external::DocumentFetcher;
use crate::ports::inbound::{OAuthError, SignInApi};

const SWEEP_EVERY: Duration = Duration::from_secs(600);

pub struct OAuthService {
    pub(super) stores: AuthorityStores,
    pub(super) documents: Arc<dyn DocumentFetcher>,
    pub(super) sign_in: Arc<dyn SignInApi>,
    pub(super) config: CurrentConfig,
    /// Strangers write one at a time, so that a flood of them leaves the database to the journal.
    pub(super) registering: Mutex<()>,
    issued: parking_lot::Mutex<HashMap<ConnectionId, RateWindow>>,
}

impl OAuthService {
    pub fn new(
        stores: AuthorityStores,
        documents: Arc<dyn DocumentFetcher>,
        sign_in: Arc<dyn SignInApi>,
        config: CurrentConfig,
    ) -> Self {
        Self {
            stores,
            documents,
            sign_in,
            config,
            registering: Mutex::default(),
            issued: Default::default(),
        }
    }

    pub(super) fn count_token(&self, connection: ConnectionId) -> Result<(), OAuthError> {
        let (now, mut issued) = (self.stores.clock.now(), self.issued.lock());
        issued.retain(|_, window| !window.is_over(now));
        issued
            .entry(connection)
            .or_insert(RateWindow::of_tokens(now))
            .count(now)
            .map_err(OAuthError::Throttled)
    }

    /// Runs for as long as it is polled. What has expired is refused whether or not it is swept.
    pub async fn run_sweep_loop(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            if let Err(cause) = self.stores.oauth.sweep(self.stores.clock.now()).await {
                tracing::debug!(%cause, "expired grants must wait for the database");
            }
        }
    }

    pub(super) async fn stored_client(&self, id: &ClientId) -> Result<OAuthClient, OAuthError> {
        let client = self.stores.oauth.client(id).await?;
        let now = self.stores.clock.now();
        Ok(client.filter(|client| client.is_live(now)).ok_or_else(OAuthClient::unknown)?)
    }
}
