//! Registering a tenant's OAuth clients by hand, and revoking them.

use secrecy::SecretString;

use crate::{
    app::{
        closing::close_moot_requests,
        connections::Connections,
        records::{ChangeError, until_uncontested},
    },
    domain::{
        Invalid,
        authorization::{
            client::{Client, ClientId, Enrolment, Registration},
            redirect::Redirect,
        },
        caller::Version,
        connection::{Connection, ConnectionKind, Standing},
        credential::Issued,
        ledger::entry::{ClientState, Event},
        name::{ConnectionName, Principal, ZoneName},
        roster::Roster,
    },
    ports::{Unavailable, authorizations::OAuthChange, journal::Commit},
};

pub struct Clients<'a> {
    pub connections: Connections<'a>,
}

pub struct NewClient {
    pub name: ConnectionName,
    /// With none, it uses client credentials.
    pub redirects: Vec<Redirect>,
    pub zone: ZoneName,
    pub has_secret: bool,
}

/// A tenant's clients and connections at one version of its authority.
pub struct Register {
    version: Version,
    roster: Roster,
    /// Oldest first, each with whether it is live.
    pub clients: Vec<(Client, Enrolment, bool)>,
}

impl Register {
    fn live(&self, name: &ConnectionName) -> Option<(&Client, &Enrolment)> {
        let is_named = |enrolment: &Enrolment| enrolment.name.is_same(name);
        let found = self.clients.iter().find(|(_, listed, is_live)| *is_live && is_named(listed));
        found.map(|(client, enrolment, _)| (client, enrolment))
    }
}

impl Clients<'_> {
    pub async fn register(&self) -> Result<Register, Unavailable> {
        let (version, roster) = self.connections.roster().await?;
        let now = self.connections.records.clock.now();
        let listed = |client: Client| {
            let (enrolment, is_live) =
                (client.enrolment()?.clone(), client.is_live_in(&roster, now));
            Some((client, enrolment, is_live))
        };
        let stored =
            self.connections.records.authorizations.clients(self.connections.tenant).await?;
        let mut clients: Vec<_> = stored.into_iter().filter_map(listed).collect();
        clients.sort_by_key(|(_, enrolment, _)| enrolment.created_at);
        Ok(Register { version, roster, clients })
    }

    /// The secret is returned this once, and stored nowhere.
    pub async fn create(
        &self,
        NewClient { name, redirects, zone, has_secret }: NewClient,
    ) -> Result<(ClientId, Option<SecretString>), ChangeError> {
        let Connections { records, zones, tenant, .. } = self.connections;
        zones.require(&zone)?;
        let issued = has_secret.then(|| Issued::client_secret(rand::random()));
        let enrolment = Enrolment {
            tenant: tenant.clone(),
            name: name.clone(),
            zone: zone.clone(),
            created_at: records.clock.now(),
            revoked_at: None,
        };
        let client = Client {
            id: ClientId::new(rand::random()),
            name: name.to_string(),
            redirects,
            secret: issued.as_ref().map(|issued| issued.digest),
            registration: Registration::ByHand(enrolment),
        };
        until_uncontested(|| async {
            let register = self.register().await?;
            if register.live(&name).is_some() {
                return Err(Invalid(format!(
                    "the client `{name}` already exists; revoke it first, or choose another name"
                ))
                .into());
            }
            let mut commit = self.saving(register.version, &client, &name, Event::ClientCreated);
            if let Some(credential) = client.own_credential() {
                register.roster.require_free(&name)?;
                let kind = ConnectionKind::Client;
                let own = Connection {
                    zone: zone.clone(),
                    client: Some(client.id.clone()),
                    ..self.connections.new_connection(name.clone(), kind, *credential)
                };
                commit.join(self.connections.saving(
                    register.version,
                    &own,
                    Event::ConnectionCreated,
                )?);
            }
            Ok(records.journal.commit(commit).await?)
        })
        .await?;
        Ok((client.id, issued.map(|issued| issued.secret)))
    }

    /// Returns how many connections it held, which are revoked with it.
    pub async fn revoke(&self, name: &ConnectionName) -> Result<usize, ChangeError> {
        let records = self.connections.records;
        let revoked_at = Some(records.clock.now());
        until_uncontested(|| async {
            let register = self.register().await?;
            let (client, enrolment) = register.live(name).ok_or_else(|| {
                Invalid(format!("there is no live client `{name}`; see `doorward client list`"))
            })?;
            let registration = Registration::ByHand(Enrolment { revoked_at, ..enrolment.clone() });
            let (revoked, version) = (Client { registration, ..client.clone() }, register.version);
            let mut commit = self.saving(version, &revoked, &enrolment.name, Event::ClientRevoked);
            let is_held = |(connection, standing): &(&Connection, Standing)| {
                *standing == Standing::Live && connection.client.as_ref() == Some(&client.id)
            };
            let held: Vec<_> = register.roster.iter().filter(is_held).collect();
            for (connection, _) in &held {
                let revoked = Connection { revoked_at, ..(*connection).clone() };
                commit.join(self.connections.saving(
                    version,
                    &revoked,
                    Event::ConnectionRevoked,
                )?);
            }
            records.journal.commit(commit).await?;
            close_moot_requests(records, self.connections.tenant, &[]).await;
            Ok(held.len())
        })
        .await
    }

    fn saving(
        &self,
        basis: Version,
        client: &Client,
        name: &ConnectionName,
        event: fn(ClientState) -> Event,
    ) -> Commit {
        let state = ClientState {
            by: self.connections.by.clone(),
            principal: Principal::of_client(name),
            client_hash: client.id.digest(),
        };
        let change = OAuthChange::Client(client.clone()).into();
        Commit::of(self.connections.tenant, event(state)).based_on(basis).with(change)
    }
}
