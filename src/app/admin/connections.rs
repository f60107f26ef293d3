use std::sync::Arc;

use secrecy::SecretString;

use super::authorized_admin::AuthorizedAdmin;
use crate::app::identity::{ConnectionAdmin, NewApiKey, UserAdmin, confirm_zone};
use crate::app::retry::AuthorityChangeError;
use crate::app::stores::Stores;
use crate::domain::access::Scopes;
use crate::domain::decision::best_case_verdict;
use crate::domain::identity::{
    AdmissionRules, Caller, Connection, ConnectionKind, ConnectionSnapshot, PersonLimits, Reach,
    Role,
};
use crate::domain::ledger::ParsedLedgerLine;
use crate::domain::primitives::{ConnectionId, Folder, Principal, ZoneName};
use crate::domain::tools::{Registry, Tool, is_offered};
use crate::ports::Result;
use crate::ports::inbound::{
    AdminError, ConnectionDetail, ConnectionSummary, ConnectionUpdate, CreateKeyRequest,
    PersonUpdate, SignInApi,
};
use crate::ports::store::{ActivityStore, ConnectionQuery};

impl AuthorizedAdmin<'_> {
    pub(super) async fn find_connections(
        &self,
        query: ConnectionQuery,
    ) -> Result<Vec<ConnectionSummary>> {
        let query = ConnectionQuery { person: self.reach.person().or(query.person), ..query };
        let found = self.stores.identity.find_connections(self.human.tenant(), &query).await?;
        let mut summaries =
            summarize(self.stores, self.activity, &self.config.admission, found).await?;
        for it in summaries.iter_mut().filter(|it| it.connection.kind == ConnectionKind::Consent) {
            it.is_signed_out = self
                .connections()
                .holder(&it.connection)
                .await?
                .is_none_or(|holder| holder.redirect.is_none());
        }
        Ok(summaries)
    }

    pub(super) async fn connection(
        &self,
        id: ConnectionId,
    ) -> Result<ConnectionDetail, AdminError> {
        let (tenant, snapshot) = (self.human.tenant(), self.snapshot(id).await?);
        let (mut best_verdicts, mut warnings) = (Vec::new(), Vec::new());
        if let Some(caller) = self.admit(Some(snapshot.clone())) {
            let registry = self.tenant.registry(caller.version()).await?;
            if matches!(self.reach, Reach::Everyone) {
                warnings = self.unused_limit_warnings(&snapshot.connection, &registry).await;
            }
            // A member is not shown the tools that are kept from them.
            let is_shown = |tool: &&Arc<Tool>| {
                matches!(self.reach, Reach::Everyone) || is_offered(&caller, tool)
            };
            for tool in registry.entries().filter(is_shown) {
                best_verdicts.push((tool.clone(), best_case_verdict(caller.clone(), tool.clone())));
            }
        }
        let activity = self.activity.connection_activity(tenant, &[id]).await?.remove(&id);
        let mut recent = Vec::new();
        for index in activity.unwrap_or_default().recent.into_iter().rev() {
            let rows = self.stores.ledger.rows(tenant, index, 1).await?;
            recent.extend(
                rows.first()
                    .filter(|row| row.index == index)
                    .and_then(|row| ParsedLedgerLine::read(&row.line)),
            );
        }
        let holder = self.connections().holder(&snapshot.connection).await?;
        let summary = summarize(self.stores, self.activity, &self.config.admission, vec![snapshot])
            .await?
            .pop();
        let mut summary = summary.ok_or(AdminError::NotFound)?;
        summary.is_signed_out = summary.connection.kind == ConnectionKind::Consent
            && holder.as_ref().is_none_or(|it| it.redirect.is_none());
        let (has_notes, zones) =
            (self.tenant.settings.note_changes.is_some(), self.config.admission.zones.clone());
        Ok(ConnectionDetail { has_notes, zones, summary, warnings, holder, best_verdicts, recent })
    }

    /// A sentence for each grant that matches no tool, and for each folder that holds no note.
    async fn unused_limit_warnings(
        &self,
        Connection { grants, folders, .. }: &Connection,
        registry: &Registry,
    ) -> Vec<String> {
        let idle = grants
            .iter()
            .filter(|it| !registry.entries().any(|tool| it.pattern.matches(&tool.name)));
        let mut warnings = Vec::from_iter(idle.map(|it| {
        format!("the grant for `{}` matches no tool, so it does nothing; a grant takes one name or glob", it.pattern)
    }));
        let named = Vec::from_iter(folders.read.iter().chain(&folders.write));
        let known = if named.is_empty() { None } else { self.known_paths().await };
        let is_empty = |folder: &&Folder| {
            known.as_ref().is_some_and(|all| !all.values().any(|path| folder.contains(path)))
        };
        warnings.extend(named.into_iter().filter(is_empty).map(|folder| {
        format!("no note is in the folder `{folder}`; write one folder on each line, with no wildcards")
    }));
        warnings.dedup();
        warnings
    }

    pub(super) async fn create_key(
        &self,
        request: CreateKeyRequest,
    ) -> Result<(Connection, SecretString), AdminError> {
        let CreateKeyRequest { name, mut settings, lifetime, scopes, owner, entropy } = request;
        if owner.is_some() {
            self.human.require(Role::Owner)?;
        } else {
            let terms = self.config.terms_for(self.human)?;
            let trust = *settings.trust.get_or_insert(terms.usual_trust());
            terms.require(&settings.zone.clone().unwrap_or_else(ZoneName::us_nexus), trust)?;
            self.connections().require_below_limit(self.human).await?;
        }
        let (owner, scopes) =
            (owner.or(self.human.user().cloned()), scopes.unwrap_or_else(Scopes::all));
        Ok(self
            .connections()
            .create_key(&NewApiKey { name, settings, scopes, lifetime, owner, entropy })
            .await?)
    }

    pub(super) async fn change_connection(
        &self,
        id: ConnectionId,
        change: ConnectionUpdate,
        sign_in: &dyn SignInApi,
    ) -> Result<(), AdminError> {
        let (connections, connection) = (self.connections(), self.snapshot(id).await?.connection);
        if !matches!(change, ConnectionUpdate::Revoke | ConnectionUpdate::LiftMarks(_)) {
            self.human.require(Role::Owner)?;
        }
        let name = &connection.name;
        // A name is reused, and a page about its old holder must not change the new one.
        let is_current = connections.named(name).await?.1.find(name).is_ok_and(|it| it.id == id);
        match change {
            ConnectionUpdate::Person(change) => {
                self.change_person(&connection.require_person()?, &change).await.map(drop)?
            }
            ConnectionUpdate::Revoke if connection.revoked_at.is_some() => {}
            _ if !is_current => {
                return Err(AdminError::Outdated(
                    "this connection has ended, and cannot be changed".into(),
                ));
            }
            ConnectionUpdate::Edit(settings, password) => {
                if let Some(zone) = &settings.zone
                    && connections.needs_password(&connection, zone).await?
                {
                    confirm_zone(sign_in, self.human, zone, password).await?;
                }
                connections.edit(name, &settings).await.map(drop)?
            }
            ConnectionUpdate::Access(tool, access) => {
                let caller = self.admit(Some(self.snapshot(id).await?));
                access
                    .require_effect(caller.map_or(connection.trust, |it| it.connection().trust))?;
                connections.set_access(name, &tool, access).await.map(drop)?
            }
            ConnectionUpdate::Grant(glob, grant) => {
                match connections.grant(name, &glob, grant).await {
                    // A second click finds it removed already.
                    Err(AuthorityChangeError::Invalid(_)) if grant.is_none() => {}
                    granted => granted.map(drop)?,
                }
            }
            ConnectionUpdate::LiftMarks(shown) => {
                connections.lift_marks(name, shown).await.map(drop)?
            }
            ConnectionUpdate::Revoke => {
                if let Err(error) = connections.revoke(name).await
                    && self.snapshot(id).await?.connection.revoked_at.is_none()
                {
                    return Err(error.into());
                }
            }
        }
        Ok(())
    }

    pub(super) async fn change_person(
        &self,
        person: &Principal,
        change: &PersonUpdate,
    ) -> Result<PersonLimits, AdminError> {
        match UserAdmin::of(self.stores, self.human).change_person(person, change).await {
            Err(AuthorityChangeError::Already(_)) => {
                Ok(self.stores.people.limits(self.human.tenant(), person).await?)
            }
            changed => Ok(changed?),
        }
    }

    pub(super) async fn snapshot(
        &self,
        id: ConnectionId,
    ) -> Result<ConnectionSnapshot, AdminError> {
        let found = self.stores.identity.by_id(self.human.tenant(), id).await?;
        found.filter(|it| self.reach.covers(&it.connection)).ok_or(AdminError::NotFound)
    }

    /// The caller that this connection would be now, unless it is shut out.
    pub(super) fn admit(&self, snapshot: Option<ConnectionSnapshot>) -> Option<Arc<Caller>> {
        let now = self.stores.clock.now();
        Caller::admit(snapshot?.without_lapsed_marks(now), &self.config.admission, now)
            .map(Arc::new)
    }

    pub(super) fn connections(&self) -> ConnectionAdmin<'_> {
        ConnectionAdmin::of(self.stores, &self.config.admission.zones, self.human)
    }
}

/// The connections, all of one tenant, as a list shows them.
pub async fn summarize(
    stores: &Stores,
    activity: &dyn ActivityStore,
    rules: &AdmissionRules,
    found: Vec<ConnectionSnapshot>,
) -> Result<Vec<ConnectionSummary>> {
    let Some(ConnectionSnapshot { tenant, .. }) = found.first() else { return Ok(Vec::new()) };
    let (ids, now) = (Vec::from_iter(found.iter().map(|it| it.connection.id)), stores.clock.now());
    let activity = activity.connection_activity(tenant, &ids).await?;
    let summary = |snapshot: ConnectionSnapshot| {
        let (profile, caller) =
            (snapshot.profile(&rules.profiles), Caller::admit(snapshot.clone(), rules, now));
        ConnectionSummary {
            status: snapshot.status(now),
            is_orphaned: snapshot.is_orphaned() || profile.is_err(),
            lacks_profile: profile.is_err(),
            is_signed_out: false,
            last_use: activity.get(&snapshot.connection.id).and_then(|it| it.last_use),
            trust: caller.map_or(snapshot.connection.trust, |it| it.connection().trust),
            profile: profile.ok().flatten(),
            marks: snapshot.marks.unless_lapsed(now),
            limits: snapshot.limits,
            connection: snapshot.connection,
        }
    };
    Ok(found.into_iter().map(summary).collect())
}
