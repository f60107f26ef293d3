//! The statements for OAuth's clients, families and tokens.

use crate::adapters::sql::engine::{Query, SqlError, SqlSession};
use crate::adapters::sql::stores::save_client;
use crate::domain::oauth::TokenFamily;
use crate::domain::primitives::TenantName;
use crate::ports::store::OAuthChange;

/// Clears the way, and returns the statement that must change a row. If that changes none, the
/// writer undoes both.
pub async fn prepare(
    session: &mut SqlSession,
    tenant: &TenantName,
    change: &OAuthChange,
) -> Result<Query, SqlError> {
    Ok(match change {
        OAuthChange::Client(client) => save_client(client),
        OAuthChange::Found(family) => {
            session.execute(void_tokens(tenant, family)).await?;
            with_family(
                "INSERT INTO oauth_families AS stored
                     (tenant, connection, code, stem, revision, expires_at, record)
                 VALUES ($1, $2, $3, $4, $5, $6, $7)
                 ON CONFLICT (connection) DO UPDATE
                 SET code = $3, stem = $4, revision = $5, expires_at = $6, record = $7
                 WHERE stored.tenant = $1",
                tenant,
                family,
            )
        }
        OAuthChange::Renew(family) => with_family(
            "UPDATE oauth_families SET stem = $4, revision = $5, expires_at = $6, record = $7
             WHERE tenant = $1 AND connection = $2 AND code = $3 AND revision = $5 - 1",
            tenant,
            family,
        ),
        OAuthChange::End(family) => {
            session.execute(void_tokens(tenant, family)).await?;
            Query::new("DELETE FROM oauth_families WHERE tenant = $1 AND code = $2")
                .bind(tenant)
                .bind(&family.code)
        }
        OAuthChange::Issue { token, limit } => {
            let evict = Query::new(
                "DELETE FROM oauth_tokens WHERE connection = $1 AND token NOT IN (
                     SELECT token FROM oauth_tokens WHERE connection = $1
                     ORDER BY expires_at DESC LIMIT $2)",
            );
            let connection = token.connection.to_string();
            session.execute(evict.bind(&*connection).bind(limit.saturating_sub(1))).await?;
            Query::new(
                "INSERT INTO oauth_tokens (tenant, connection, token, expires_at, record)
                 VALUES ($1, $2, $3, $4, $5)",
            )
            .bind(tenant)
            .bind(connection)
            .bind(&token.digest)
            .bind(token.expires_at)
            .bind_json(token)
        }
        OAuthChange::Revoke(token) => {
            Query::new("DELETE FROM oauth_tokens WHERE tenant = $1 AND token = $2")
                .bind(tenant)
                .bind(token)
        }
    })
}

fn void_tokens(tenant: &TenantName, family: &TokenFamily) -> Query {
    Query::new("DELETE FROM oauth_tokens WHERE tenant = $1 AND connection = $2")
        .bind(tenant)
        .bind(family.connection.to_string())
}

fn with_family(sql: &'static str, tenant: &TenantName, family: &TokenFamily) -> Query {
    Query::new(sql)
        .bind(tenant)
        .bind(family.connection.to_string())
        .bind(&family.code)
        .bind(family.refresh.map(|refresh| refresh.stem.to_string()))
        .bind(family.revision)
        .bind(family.expires_at)
        .bind_json(family)
}
