use std::collections::HashMap;

use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, from_column, from_record};
use crate::domain::access::{AuthorityVersion, Mark, Marks};
use crate::domain::identity::{Connection, ConnectionSnapshot, User, UserSnapshot};
use crate::domain::oauth::AccessToken;
use crate::domain::primitives::{ConnectionId, Digest, TenantName, Time, UpstreamName, UserName};
use crate::domain::tools::Quota;
use crate::domain::tools::upstream::Pins;
use crate::ports::Result;
use crate::ports::store::IdentityReader;

/// A tenant, its version, a connection, its owner, any request that it has had held, its marks,
/// when they lapse, and the access token that was asked for.
type ConnectionRow = (String, i64, String, Nullable, Nullable, Nullable, Option<i64>, Nullable);
type Nullable = Option<String>;

/// One statement, so that all of the row stood at the version that comes with it.
macro_rules! connection_row {
    ($token:literal, $choice:literal) => {
        Query::new(concat!(
            "SELECT c.tenant, authority_version, c.record, users.record,
                 (SELECT id FROM approvals WHERE connection = c.id LIMIT 1),
                 (SELECT string_agg(record, ',') FROM marks WHERE connection = c.id),
                 (SELECT max(lapse_at) FROM marks WHERE connection = c.id), ",
            $token,
            " FROM connections AS c JOIN tenants ON tenants.name = c.tenant
             LEFT JOIN users ON users.name = c.owner AND users.tenant = c.tenant ",
            $choice
        ))
    };
}

fn snapshot(row: ConnectionRow) -> Result<ConnectionSnapshot> {
    let (tenant, version, record, owner, any_request, records, lapse_at, _) = row;
    Ok(ConnectionSnapshot {
        tenant: from_column(&tenant)?,
        version: AuthorityVersion(version),
        connection: from_record(&record)?,
        owner: owner.as_deref().map(from_record).transpose()?,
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
    async fn account(&self, query: Query) -> Result<Option<UserSnapshot>> {
        let found: Option<(String, i64, String)> = self.reads.first(query).await?;
        let Some((tenant, version, record)) = found else { return Ok(None) };
        Ok(Some(UserSnapshot {
            tenant: from_column(&tenant)?,
            version: AuthorityVersion(version),
            user: from_record(&record)?,
        }))
    }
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

    async fn marks(&self, tenant: &TenantName) -> Result<HashMap<ConnectionId, Marks>> {
        let query = Query::new(
            "SELECT connection, string_agg(record, ','), max(lapse_at) FROM marks
             WHERE tenant = $1 GROUP BY connection",
        );
        let rows: Vec<(String, String, i64)> = self.reads.all(query.bind(tenant)).await?;
        rows.iter()
            .map(|(id, all, lapse_at)| Ok((from_column(id)?, marks(all, *lapse_at)?)))
            .collect()
    }

    async fn user_named(&self, name: &UserName) -> Result<Option<UserSnapshot>> {
        let query = Query::new(
            "SELECT tenant, authority_version, record FROM users JOIN tenants ON tenants.name = tenant
             WHERE users.name = $1",
        );
        self.account(query.bind(name.key())).await
    }

    async fn user_by_token(&self, token: &Digest) -> Result<Option<UserSnapshot>> {
        let query = Query::new(
            "SELECT tenant, authority_version, record FROM users JOIN tenants ON tenants.name = tenant
             WHERE token = $1",
        );
        self.account(query.bind(token.to_string())).await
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
        let query = Query::new(
            "SELECT count(*) FROM quota_uses WHERE connection = $1 AND counter = $2 AND at > $3",
        )
        .bind(quota.connection.to_string())
        .bind(quota.counter.as_str())
        .bind(now.minus(quota.window));
        self.reads.count(query).await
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
