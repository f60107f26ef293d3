use std::sync::Arc;

use secrecy::SecretString;

use super::Desk;
use crate::{
    app::connections::{Connections, NewKey, confirm_zone},
    domain::{
        caller::Caller, connection::Connection, decision::outlook, id::ConnectionId,
        ledger::gist::Gist, name::UserName, scope::Scopes,
    },
    ports::{
        Unavailable,
        console::{ConnectionChange, ConnectionFile, ConnectionStatus, KeyOrder, Setback},
        sign_in_gate::SignInGate,
    },
};

impl Desk<'_> {
    pub(super) async fn statuses(
        &self,
        is_wanted: impl Fn(&Connection) -> bool,
    ) -> Result<Vec<ConnectionStatus>, Unavailable> {
        let (_, roster) = self.connections().roster().await?;
        let wanted: Vec<_> =
            roster.iter().filter(|(connection, _)| is_wanted(connection)).collect();
        let ids: Vec<_> = wanted.iter().map(|(connection, _)| connection.id).collect();
        let traces = self.activity.traces(self.human.tenant(), &ids).await?;
        let users = self.records.authority.users(self.human.tenant()).await?;
        let may_own = |name: &UserName| {
            users.iter().any(|user| user.name == *name && user.may_own_connections())
        };
        let statuses = wanted.into_iter().map(|(connection, standing)| ConnectionStatus {
            is_orphaned: !connection.owner.as_ref().is_none_or(may_own),
            last_use: traces.get(&connection.id).and_then(|trace| trace.last_use),
            connection: connection.clone(),
            standing,
        });
        Ok(statuses.collect())
    }

    pub(super) async fn connection(&self, id: ConnectionId) -> Result<ConnectionFile, Setback> {
        let status = self.statuses(|connection| connection.id == id).await?.pop();
        let status = status.ok_or(Setback::NotFound)?;
        let mut outlooks = Vec::new();
        if let Some(caller) = self.caller(&status.connection).await? {
            let registry = self.tenant.registry(caller.version()).await?;
            for tool in registry.entries() {
                outlooks.push((tool.clone(), outlook(caller.clone(), tool.clone())));
            }
        }
        let trace = self.activity.traces(self.human.tenant(), &[id]).await?.remove(&id);
        let mut recent = Vec::new();
        for index in trace.unwrap_or_default().recent.into_iter().rev() {
            let rows = self.records.ledger.rows(self.human.tenant(), index, 1).await?;
            recent.extend(rows.first().and_then(Gist::read));
        }
        let holder = self.connections().holder(&status.connection).await?;
        Ok(ConnectionFile { status, holder, outlooks, recent })
    }

    pub(super) async fn create_key(
        &self,
        KeyOrder { name, settings, lifetime }: KeyOrder,
    ) -> Result<(Connection, SecretString), Setback> {
        let owner = self.human.user().cloned();
        let key = NewKey { name, settings, scopes: Scopes::all(), lifetime, owner };
        Ok(self.connections().create_key(&key).await?)
    }

    pub(super) async fn change_connection(
        &self,
        id: ConnectionId,
        change: ConnectionChange,
        sign_in: &dyn SignInGate,
    ) -> Result<(), Setback> {
        let connections = self.connections();
        let (_, roster) = connections.roster().await?;
        let connection @ Connection { name, .. } = roster.with_id(id).ok_or(Setback::NotFound)?;
        // A name is reused, and a page about its old holder must not change the new one.
        if !roster.find(name).is_ok_and(|holder| holder.id == id) {
            return Err(Setback::Outdated(
                "this connection has ended, and cannot be changed".into(),
            ));
        }
        match change {
            ConnectionChange::Adjust(settings, password) => {
                if let Some(zone) = &settings.zone
                    && connections.needs_password(connection, zone).await?
                {
                    confirm_zone(sign_in, self.human, zone, password).await?;
                }
                connections.adjust(name, &settings).await?
            }
            ConnectionChange::Grant(glob, grant) => connections.grant(name, &glob, grant).await?,
            ConnectionChange::Revoke => connections.revoke(name).await?,
        };
        Ok(())
    }

    /// The caller that this connection would be now, unless it is shut out.
    pub(super) async fn caller(
        &self,
        connection: &Connection,
    ) -> Result<Option<Arc<Caller>>, Unavailable> {
        let authority = self.records.authority.by_credential(&connection.credential).await?;
        let admit =
            |authority| Caller::admit(authority, &self.setup.zones, self.records.clock.now());
        Ok(authority.and_then(admit).map(Arc::new))
    }

    pub(super) fn connections(&self) -> Connections<'_> {
        Connections::of(self.records, &self.setup.zones, self.human)
    }
}
