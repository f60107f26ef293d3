use std::collections::HashMap;

use async_trait::async_trait;

use super::quotas;
use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{
    Query, from_column, from_record, {containing, searchable},
};
use crate::domain::access::{AuthorityVersion, Mark, Marks};
use crate::domain::identity::{Connection, ConnectionSnapshot, User, UserSnapshot};
use crate::domain::oauth::AccessToken;
use crate::domain::primitives::{
    ConnectionId, ConnectionName, Digest, Principal, TenantName, Time, UpstreamName, UserName,
    ZoneName,
};
use crate::domain::tools::Quota;
use crate::domain::tools::upstream::Pins;
use crate::ports::Result;
use crate::ports::store::{ConnectionQuery, IdentityReader, NameQuery};

/// A tenant, its version, a connection, its user, their limits, any request that it has had held,
/// its marks, when they lapse, and the access token that was asked for.
type ConnectionRow =
    (String, i64, String, Nullable, Nullable, Nullable, Nullable, Option<i64>, Nullable);
type Nullable = Option<String>;

/// One statement, so that all of the row stood at the version that comes with it.
macro_rules! connection_row {
    ($token:literal, $choice:literal) => {
        Query::new(concat!(
            "SELECT c.tenant, authority_version, c.record, users.record, limits.record,
                 (SELECT id FROM approvals WHERE connection = c.id LIMIT 1),
                 (SELECT string_agg(record, ',') FROM marks WHERE connection = c.id),
                 (SELECT max(lapse_at) FROM marks WHERE connection = c.id), ",
            $token,
            " FROM connections AS c JOIN tenants ON tenants.name = c.tenant
             LEFT JOIN users ON users.tenant = c.tenant AND users.person = c.person
             LEFT JOIN person_limits AS limits ON limits.tenant = c.tenant AND limits.person = c.person ",
            $choice
        ))
    };
}

fn snapshot(row: ConnectionRow) -> Result<ConnectionSnapshot> {
    let (tenant, version, record, user, limits, any_request, records, lapse_at, _) = row;
    Ok(ConnectionSnapshot {
        tenant: from_column(&tenant)?,
        version: AuthorityVersion(version),
        connection: from_record(&record)?,
        user: user.as_deref().map(from_record).transpose()?,
        limits: limits.as_deref().map(from_record).transpose()?.unwrap_or_default(),
        has_been_held: any_request.is_some(),
        marks: marks(&records.unwrap_or_default(), lapse_at.unwrap_or_default())?,
    })
}

fn marks(records: &str, lapse_at: i64) -> Result<Marks> {
    let mut all: Vec<Mark> = from_record(&format!("[{records}]"))?;
    all.sort_by_key(|mark| mark.kind);
    Ok(Marks { all, lapse_at: Time::from_millis(lapse_at) })
}

impl Database {
    async fn accounts(&self, query: Query) -> Result<Vec<UserSnapshot>> {
        let account = |(tenant, version, record): (String, i64, String)| {
            let (tenant, user) = (from_column(&tenant)?, from_record(&record)?);
            Ok(UserSnapshot { tenant, version: AuthorityVersion(version), user })
        };
        self.reads.all(query).await?.into_iter().map(account).collect()
    }
}

fn user_row(choice: &'static str) -> Query {
    Query::new(
        "SELECT tenant, authority_version, record FROM users JOIN tenants ON tenants.name = tenant",
    )
    .then(choice)
}

#[async_trait]
impl IdentityReader for Database {
    async fn by_credential(&self, credential: &Digest) -> Result<Option<ConnectionSnapshot>> {
        let query = connection_row!("CAST(NULL AS TEXT)", "WHERE credential = $1");
        self.reads.first(query.bind(credential)).await?.map(snapshot).transpose()
    }

    async fn by_id(
        &self,
        tenant: &TenantName,
        id: ConnectionId,
    ) -> Result<Option<ConnectionSnapshot>> {
        let query = connection_row!("CAST(NULL AS TEXT)", "WHERE c.tenant = $1 AND c.id = $2");
        self.reads.first(query.bind(tenant).bind(id.to_string())).await?.map(snapshot).transpose()
    }

    async fn by_access_token(
        &self,
        token: &Digest,
    ) -> Result<Option<(ConnectionSnapshot, AccessToken)>> {
        let query = connection_row!(
            "t.record",
            "JOIN oauth_tokens AS t ON t.connection = c.id WHERE t.token = $1"
        );
        let found: Option<ConnectionRow> = self.reads.first(query.bind(token)).await?;
        let Some(row @ (.., Some(token))) = &found else { return Ok(None) };
        Ok(Some((snapshot(row.clone())?, from_record(token)?)))
    }

    async fn connections(
        &self,
        tenant: &TenantName,
    ) -> Result<(AuthorityVersion, Vec<Connection>)> {
        let version = self.version(tenant).await?;
        let query = Query::new("SELECT record FROM connections WHERE tenant = $1 ORDER BY id");
        Ok((version, self.reads.records(query.bind(tenant)).await?))
    }

    async fn find_connections(
        &self,
        tenant: &TenantName,
        wanted: &ConnectionQuery,
    ) -> Result<Vec<ConnectionSnapshot>> {
        let by_text = r"AND (c.name LIKE ? ESCAPE '\' OR c.owner LIKE ? ESCAPE '\' OR c.person IN
            (SELECT person FROM people WHERE tenant = $1 AND names LIKE ? ESCAPE '\'))";
        let query = connection_row!("CAST(NULL AS TEXT)", "WHERE c.tenant = $1")
            .bind(tenant)
            .optionally("AND c.name = ?", wanted.name.as_ref().map(ConnectionName::key))
            .optionally(by_text, wanted.text.as_deref().map(containing))
            .optionally("AND c.person = ?", wanted.person.as_ref().map(Principal::key))
            .optionally("AND c.zone = ?", wanted.zone.as_ref().map(ZoneName::as_str))
            .optionally("AND c.is_revoked = ?", wanted.is_revoked.map(i64::from))
            .optionally("AND c.id < ?", wanted.before.map(|id| id.to_string()))
            .then("ORDER BY c.id DESC")
            .optionally("LIMIT ?", wanted.limit);
        self.reads.all(query).await?.into_iter().map(snapshot).collect()
    }

    async fn user_named(
        &self,
        tenant: &TenantName,
        name: &UserName,
    ) -> Result<Option<UserSnapshot>> {
        let query = user_row("WHERE tenant = $1 AND users.name = $2").bind(tenant).bind(name.key());
        Ok(self.accounts(query).await?.pop())
    }

    async fn users_named(&self, name: &UserName) -> Result<Vec<UserSnapshot>> {
        let mut all = self.accounts(user_row("WHERE users.name = $1").bind(name.key())).await?;
        all.sort_by_key(|account| account.user.created_at);
        Ok(all)
    }

    async fn user_of(
        &self,
        tenant: &TenantName,
        person: &Principal,
    ) -> Result<Option<UserSnapshot>> {
        let query = user_row("WHERE tenant = $1 AND person = $2").bind(tenant).bind(person.key());
        Ok(self.accounts(query).await?.pop())
    }

    async fn find_users(&self, tenant: &TenantName, wanted: &NameQuery) -> Result<Vec<User>> {
        let by_text = r"AND (name LIKE ? ESCAPE '\' OR person IN
            (SELECT person FROM people WHERE tenant = $1 AND names LIKE ? ESCAPE '\'))";
        let query = Query::new("SELECT record FROM users WHERE tenant = $1")
            .bind(tenant)
            .optionally(by_text, wanted.text.as_deref().map(containing))
            .optionally("AND name > ?", wanted.after.as_deref().map(searchable))
            .then("ORDER BY name")
            .optionally("LIMIT ?", wanted.limit);
        self.reads.records(query).await
    }

    async fn user_by_token(&self, token: &Digest) -> Result<Option<UserSnapshot>> {
        Ok(self.accounts(user_row("WHERE token = $1").bind(token.to_string())).await?.pop())
    }

    async fn users(&self, tenant: &TenantName) -> Result<Vec<User>> {
        let query = Query::new("SELECT record FROM users WHERE tenant = $1 ORDER BY name");
        self.reads.records(query.bind(tenant)).await
    }

    async fn has_user(&self) -> Result<bool> {
        Ok(self.reads.count(Query::new("SELECT count(*) FROM users")).await? > 0)
    }

    async fn has_user_token(&self) -> Result<bool> {
        let query = Query::new("SELECT name FROM users WHERE token IS NOT NULL LIMIT 1");
        Ok(self.reads.first::<(String,)>(query).await?.is_some())
    }

    async fn pins(&self, tenant: &TenantName, upstream: &UpstreamName) -> Result<Option<Pins>> {
        let query = Query::new("SELECT record FROM pins WHERE tenant = $1 AND upstream = $2");
        self.reads.record(query.bind(tenant).bind(upstream.as_str())).await
    }

    async fn pin_digests(&self, tenant: &TenantName) -> Result<HashMap<UpstreamName, Digest>> {
        let query = Query::new("SELECT upstream, digest FROM pins WHERE tenant = $1").bind(tenant);
        let rows: Vec<(String, String)> = self.reads.all(query).await?;
        rows.iter()
            .map(|(upstream, digest)| Ok((from_column(upstream)?, from_column(digest)?)))
            .collect()
    }

    async fn policy(&self, tenant: &TenantName) -> Result<Option<Digest>> {
        let query = Query::new("SELECT policy FROM tenants WHERE name = $1 AND policy IS NOT NULL");
        let found: Option<(String,)> = self.reads.first(query.bind(tenant)).await?;
        found.map(|(policy,)| from_column(&policy)).transpose()
    }

    async fn quota_used(&self, quota: &Quota, now: Time) -> Result<u32> {
        self.reads.inline().count(quotas::used(quota, now)).await
    }

    async fn version(&self, tenant: &TenantName) -> Result<AuthorityVersion> {
        let query =
            Query::new("SELECT authority_version FROM tenants WHERE name = $1").bind(tenant);
        Ok(self
            .reads
            .first(query)
            .await?
            .map(|(version,)| AuthorityVersion(version))
            .unwrap_or_default())
    }
}
