//! Registering a tenant's OAuth clients by hand, and revoking them.

use secrecy::SecretString;

use crate::app::approvals::close_moot_requests;
use crate::app::identity::ConnectionAdmin;
use crate::app::retry::{AuthorityChangeError, require_version, retry_on_conflict};
use crate::domain::access::AuthorityVersion;
use crate::domain::identity::{
    Connection, ConnectionKind, ConnectionList, ConnectionStatus, NewCredential,
};
use crate::domain::ledger::{ClientEntryFields, Event};
use crate::domain::oauth::{ClientRegistration, ManualRegistration, OAuthClient};
use crate::domain::primitives::{ClientId, ConnectionName, Invalid, Principal, UnknownName};
use crate::ports::Unavailable;
use crate::ports::inbound::NewOAuthClient;
use crate::ports::store::{Commit, OAuthChange};

pub struct OAuthClientAdmin<'a> {
    pub connections: ConnectionAdmin<'a>,
}

/// A tenant's clients and connections at one version of its authority.
pub struct OAuthClientSnapshot {
    version: AuthorityVersion,
    list: ConnectionList,
    /// Oldest first, each with whether it is live.
    pub clients: Vec<(OAuthClient, ManualRegistration, bool)>,
}

impl OAuthClientSnapshot {
    fn live(&self, name: &ConnectionName) -> Option<(&OAuthClient, &ManualRegistration)> {
        let is_named = |registration: &ManualRegistration| registration.name.is_same(name);
        let found = self.clients.iter().find(|(_, listed, is_live)| *is_live && is_named(listed));
        found.map(|(client, registration, _)| (client, registration))
    }
}

impl OAuthClientAdmin<'_> {
    pub async fn list(&self) -> Result<OAuthClientSnapshot, Unavailable> {
        let (version, list) = self.connections.list().await?;
        let now = self.connections.stores.clock.now();
        let listed = |client: OAuthClient| {
            let (registration, is_live) =
                (client.registration()?.clone(), client.is_live_in(&list, now));
            Some((client, registration, is_live))
        };
        let stored = self.connections.stores.oauth.clients(self.connections.tenant).await?;
        let mut clients: Vec<_> = stored.into_iter().filter_map(listed).collect();
        clients.sort_by_key(|(_, registration, _)| registration.created_at);
        Ok(OAuthClientSnapshot { version, list, clients })
    }

    /// The secret is returned this once, and stored nowhere.
    pub async fn create(
        &self,
        NewOAuthClient { name, redirects, zone, has_secret }: NewOAuthClient,
    ) -> Result<(ClientId, Option<SecretString>), AuthorityChangeError> {
        let ConnectionAdmin { stores, zones, tenant, .. } = self.connections;
        zones.require(&zone)?;
        if redirects.is_empty() && !has_secret {
            return Err(Invalid::new("a client with no secret needs a redirect").into());
        }
        let issued = has_secret.then(|| NewCredential::client_secret(rand::random()));
        let registration = ManualRegistration {
            tenant: tenant.clone(),
            name: name.clone(),
            zone: zone.clone(),
            created_at: stores.clock.now(),
            revoked_at: None,
        };
        let client = OAuthClient {
            id: ClientId::new(rand::random()),
            name: name.to_string(),
            redirects,
            secret: issued.as_ref().map(|issued| issued.digest),
            registration: ClientRegistration::ByHand(registration),
        };
        retry_on_conflict(|| async {
            let listed = self.list().await?;
            if listed.live(&name).is_some() {
                return Err(Invalid(format!(
                    "the client `{name}` already exists; revoke it first, or choose another name"
                ))
                .into());
            }
            require_version(self.connections.expected_version, listed.version)?;
            let mut commit = self.saving(listed.version, &client, &name, Event::ClientCreated);
            if let Some(credential) = client.own_credential() {
                listed.list.require_free(&name)?;
                let kind = ConnectionKind::Client;
                let own = Connection {
                    zone: zone.clone(),
                    client: Some(client.id.clone()),
                    ..self.connections.new_connection(name.clone(), kind, *credential)
                };
                // It must end with the user who made it, and stay within their profile.
                let maker = stores.identity.user_of(tenant, &self.connections.by).await?;
                let own = maker.iter().map(|it| &it.user).fold(own, Connection::owned_by);
                commit.join(self.connections.saving(
                    listed.version,
                    &own,
                    Event::ConnectionCreated,
                )?);
            }
            Ok(stores.journal.commit(commit).await?)
        })
        .await?;
        Ok((client.id, issued.map(|issued| issued.secret)))
    }

    /// Returns how many connections it held, which are revoked with it.
    pub async fn revoke(&self, name: &ConnectionName) -> Result<usize, AuthorityChangeError> {
        let stores = self.connections.stores;
        let revoked_at = Some(stores.clock.now());
        retry_on_conflict(|| async {
            let listed = self.list().await?;
            let (client, registration) = listed.live(name).ok_or_else(|| UnknownName {
                kind: "client",
                why: format!("there is no live client `{name}`"),
            })?;
            let name = &registration.name;
            let registration = ClientRegistration::ByHand(ManualRegistration {
                revoked_at,
                ..registration.clone()
            });
            let (revoked, version) =
                (OAuthClient { registration, ..client.clone() }, listed.version);
            require_version(self.connections.expected_version, version)?;
            let mut commit = self.saving(version, &revoked, name, Event::ClientRevoked);
            let is_held = |(connection, status): &(&Connection, ConnectionStatus)| {
                *status == ConnectionStatus::Live && connection.client.as_ref() == Some(&client.id)
            };
            let held: Vec<_> = listed.list.iter().filter(is_held).collect();
            for (connection, _) in &held {
                let revoked = Connection { revoked_at, ..(*connection).clone() };
                commit.join(self.connections.saving(
                    version,
                    &revoked,
                    Event::ConnectionRevoked,
                )?);
            }
            stores.journal.commit(commit).await?;
            close_moot_requests(stores, self.connections.tenant, &[]).await;
            Ok(held.len())
        })
        .await
    }

    fn saving(
        &self,
        expected_version: AuthorityVersion,
        client: &OAuthClient,
        name: &ConnectionName,
        event: fn(ClientEntryFields) -> Event,
    ) -> Commit {
        let state = ClientEntryFields {
            by: self.connections.by.clone(),
            principal: Principal::of_client(name),
            client_hash: client.id.digest(),
        };
        let change = OAuthChange::Client(client.clone());
        Commit::of(self.connections.tenant, event(state)).at_version(expected_version).with(change)
    }
}
