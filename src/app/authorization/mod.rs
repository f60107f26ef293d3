//! The built-in OAuth authorization server. It keeps nothing in memory, so each step of a flow may
//! come to another replica.

mod bearers;
mod clients;
mod consent;
mod exchange;

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError},
    time::Duration,
};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use tokio::{sync::Mutex, time::timeout};

use self::exchange::Exchange;
pub use self::{
    bearers::Bearers,
    clients::{Clients, NewClient, Register},
};
use super::{records::Records, setup::Setup};
use crate::{
    domain::{
        authorization::{
            Charter,
            client::{AuthMethod, Client, ClientId, MAX_UNUSED, Registration, UNUSED_LIFE},
            parameters::Parameters,
            token::Identity,
        },
        credential::Issued,
        flood::Flood,
        id::ConnectionId,
        json::Json,
    },
    ports::{
        Unavailable,
        authorization_gate::{Declined, Registered, TokenGate, Tokens},
        authorizations::Documents,
        sign_in_gate::SignInGate,
    },
};

const SWEEP_EVERY: Duration = Duration::from_secs(600);
const TURN_PATIENCE: Duration = Duration::from_secs(5);

pub struct Authorizer {
    records: Records,
    documents: Arc<dyn Documents>,
    sign_in: Arc<dyn SignInGate>,
    setup: ArcSwap<Setup>,
    /// Strangers write one at a time, so that a flood of them leaves the database to the journal.
    registering: Mutex<()>,
    issued: std::sync::Mutex<HashMap<ConnectionId, Flood>>,
}

impl Authorizer {
    pub fn new(
        records: Records,
        documents: Arc<dyn Documents>,
        sign_in: Arc<dyn SignInGate>,
        setup: Setup,
    ) -> Self {
        let setup = ArcSwap::from_pointee(setup);
        Self {
            records,
            documents,
            sign_in,
            setup,
            registering: Mutex::default(),
            issued: Default::default(),
        }
    }

    fn count_token(&self, connection: ConnectionId) -> Result<(), Declined> {
        let (now, mut issued) =
            (self.records.clock.now(), self.issued.lock().unwrap_or_else(PoisonError::into_inner));
        issued.retain(|_, flood| !flood.is_over(now));
        issued
            .entry(connection)
            .or_insert(Flood::of_tokens(now))
            .count(now)
            .map_err(Declined::Throttled)
    }

    pub fn reload(&self, setup: Setup) {
        self.setup.store(Arc::new(setup));
    }

    /// Runs for as long as it is polled. What has expired is refused whether or not it is swept.
    pub async fn keep_sweeping(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            if let Err(cause) = self.records.authorizations.sweep(self.records.clock.now()).await {
                tracing::debug!(%cause, "expired grants must wait for the database");
            }
        }
    }

    async fn stored_client(&self, id: &ClientId) -> Result<Client, Declined> {
        let client = self.records.authorizations.client(id).await?;
        let now = self.records.clock.now();
        Ok(client.filter(|client| client.is_live(now)).ok_or_else(Client::unknown)?)
    }
}

#[async_trait]
impl TokenGate for Authorizer {
    fn charter(&self) -> Option<Arc<Charter>> {
        self.setup.load().charter.clone()
    }

    async fn register(&self, metadata: &Json) -> Result<Registered, Declined> {
        let expires_at = Some(self.records.clock.now().plus(UNUSED_LIFE));
        let id = ClientId::new(rand::random());
        let mut client = Client::described(id, metadata, Registration::Dynamic { expires_at })?;
        let method = AuthMethod::asked_in(metadata)?;
        let issued = (method != AuthMethod::None).then(|| Issued::client_secret(rand::random()));
        client.secret = issued.as_ref().map(|issued| issued.digest);

        let turn = timeout(TURN_PATIENCE, self.registering.lock()).await;
        let _turn = turn.map_err(|_| Unavailable::new("too many clients are registering"))?;
        self.records.authorizations.register(&client, MAX_UNUSED).await?;
        Ok(Registered { client, method, secret: issued.map(|issued| issued.secret) })
    }

    async fn issue(
        &self,
        charter: &Charter,
        client: &Identity,
        form: &Parameters,
    ) -> Result<Tokens, Declined> {
        Exchange { server: self, charter, identity: client }.issue(form).await
    }

    async fn revoke(
        &self,
        charter: &Charter,
        client: &Identity,
        token: &str,
    ) -> Result<(), Declined> {
        Exchange { server: self, charter, identity: client }.revoke(token).await
    }
}
