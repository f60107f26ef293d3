use std::sync::Arc;

use secrecy::SecretString;

use super::authorized_admin::AuthorizedAdmin;
use crate::app::identity::{ConnectionAdmin, NewApiKey, confirm_zone};
use crate::domain::access::Scopes;
use crate::domain::decision::best_case_verdict;
use crate::domain::identity::{Caller, Connection, ConnectionSnapshot};
use crate::domain::ledger::ParsedLedgerLine;
use crate::domain::primitives::{ConnectionId, UserName};
use crate::ports::Result;
use crate::ports::inbound::{
    AdminError, ConnectionDetail, ConnectionSummary, ConnectionUpdate, CreateKeyRequest, SignInApi,
};

impl AuthorizedAdmin<'_> {
    pub(super) async fn statuses(
        &self,
        is_wanted: impl Fn(&Connection) -> bool,
    ) -> Result<Vec<ConnectionSummary>> {
        let (_, list) = self.connections().list().await?;
        let wanted: Vec<_> = list.iter().filter(|(connection, _)| is_wanted(connection)).collect();
        let ids: Vec<_> = wanted.iter().map(|(connection, _)| connection.id).collect();
        let connection_activity =
            self.activity.connection_activity(self.human.tenant(), &ids).await?;
        let users = self.stores.identity.users(self.human.tenant()).await?;
        let may_own = |name: &UserName| {
            users.iter().any(|user| user.name == *name && user.may_own_connections())
        };
        let mut marks = self.connections().marks().await?;
        let statuses = wanted.into_iter().map(|(connection, status)| ConnectionSummary {
            is_orphaned: !connection.owner.as_ref().is_none_or(may_own),
            last_use: connection_activity
                .get(&connection.id)
                .and_then(|activity| activity.last_use),
            marks: marks.remove(&connection.id).unwrap_or_default(),
            connection: connection.clone(),
            status,
        });
        Ok(statuses.collect())
    }

    pub(super) async fn connection(
        &self,
        id: ConnectionId,
    ) -> Result<ConnectionDetail, AdminError> {
        let summary = self.statuses(|connection| connection.id == id).await?.pop();
        let summary = summary.ok_or(AdminError::NotFound)?;
        let mut best_verdicts = Vec::new();
        if let Some(caller) = self.caller(&summary.connection).await? {
            let registry = self.tenant.registry(caller.version()).await?;
            for tool in registry.entries() {
                best_verdicts.push((tool.clone(), best_case_verdict(caller.clone(), tool.clone())));
            }
        }
        let activity =
            self.activity.connection_activity(self.human.tenant(), &[id]).await?.remove(&id);
        let mut recent = Vec::new();
        for index in activity.unwrap_or_default().recent.into_iter().rev() {
            let rows = self.stores.ledger.rows(self.human.tenant(), index, 1).await?;
            recent.extend(rows.first().and_then(|row| ParsedLedgerLine::read(&row.line)));
        }
        let holder = self.connections().holder(&summary.connection).await?;
        let has_notes = self.tenant.settings.note_changes.is_some();
        Ok(ConnectionDetail { has_notes, summary, holder, best_verdicts, recent })
    }

    pub(super) async fn create_key(
        &self,
        CreateKeyRequest { name, settings, lifetime }: CreateKeyRequest,
    ) -> Result<(Connection, SecretString), AdminError> {
        let owner = self.human.user().cloned();
        let key = NewApiKey { name, settings, scopes: Scopes::all(), lifetime, owner };
        Ok(self.connections().create_key(&key).await?)
    }

    pub(super) async fn change_connection(
        &self,
        id: ConnectionId,
        change: ConnectionUpdate,
        sign_in: &dyn SignInApi,
    ) -> Result<(), AdminError> {
        let connections = self.connections();
        let (_, list) = connections.list().await?;
        let connection @ Connection { name, .. } = list.with_id(id).ok_or(AdminError::NotFound)?;
        // A name is reused, and a page about its old holder must not change the new one.
        if !list.find(name).is_ok_and(|holder| holder.id == id) {
            return Err(AdminError::Outdated(
                "this connection has ended, and cannot be changed".into(),
            ));
        }
        match change {
            ConnectionUpdate::Edit(settings, password) => {
                if let Some(zone) = &settings.zone
                    && connections.needs_password(connection, zone).await?
                {
                    confirm_zone(sign_in, self.human, zone, password).await?;
                }
                connections.edit(name, &settings).await?
            }
            ConnectionUpdate::Grant(glob, grant) => connections.grant(name, &glob, grant).await?,
            ConnectionUpdate::LiftMarks(shown) => {
                return Ok(connections.lift_marks(name, Some(shown)).await.map(drop)?);
            }
            ConnectionUpdate::Revoke => connections.revoke(name).await?,
        };
        Ok(())
    }

    /// The caller that this connection would be now, unless it is shut out.
    pub(super) async fn caller(&self, connection: &Connection) -> Result<Option<Arc<Caller>>> {
        Ok(self.admit(self.stores.identity.by_credential(&connection.credential).await?))
    }

    pub(super) fn admit(&self, snapshot: Option<ConnectionSnapshot>) -> Option<Arc<Caller>> {
        let now = self.stores.clock.now();
        Caller::admit(snapshot?.without_lapsed_marks(now), &self.config.zones, now).map(Arc::new)
    }

    pub(super) fn connections(&self) -> ConnectionAdmin<'_> {
        ConnectionAdmin::of(self.stores, &self.config.zones, self.human)
    }
}
