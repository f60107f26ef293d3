use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::Query;
use crate::domain::oauth::{OAuthClient, TokenFamily};
use crate::domain::primitives::{ClientId, ConnectionId, Digest, TenantName, Time};
use crate::ports::Result;
use crate::ports::store::OAuthStore;

pub fn save_client(client: &OAuthClient) -> Query {
    Query::new(
        "INSERT INTO oauth_clients (id, tenant, expires_at, record) VALUES ($1, $2, $3, $4)
         ON CONFLICT (id) DO UPDATE SET expires_at = $3, record = $4",
    )
    .bind(client.id.as_str())
    .bind(client.registration().map(|registration| registration.tenant.to_string()))
    .bind(client.expires_at())
    .bind_json(client)
}

#[async_trait]
impl OAuthStore for Database {
    async fn client(&self, id: &ClientId) -> Result<Option<OAuthClient>> {
        let query = Query::new("SELECT record FROM oauth_clients WHERE id = $1");
        self.reads.record(query.bind(id.as_str())).await
    }

    async fn clients(&self, tenant: &TenantName) -> Result<Vec<OAuthClient>> {
        let query = Query::new("SELECT record FROM oauth_clients WHERE tenant = $1");
        self.reads.records(query.bind(tenant)).await
    }

    async fn register(&self, client: &OAuthClient, limit: u32) -> Result<()> {
        self.writes.execute(save_client(client)).await?;
        let evict = Query::new(
            "DELETE FROM oauth_clients WHERE expires_at <= (
                 SELECT expires_at FROM oauth_clients WHERE expires_at IS NOT NULL
                 ORDER BY expires_at DESC LIMIT 1 OFFSET $1)",
        );
        self.writes.execute(evict.bind(limit)).await?;
        Ok(())
    }

    async fn family_by_code(&self, code: &Digest) -> Result<Option<TokenFamily>> {
        let query = Query::new("SELECT record FROM oauth_families WHERE code = $1");
        self.reads.record(query.bind(code)).await
    }

    async fn family_of(&self, connection: ConnectionId) -> Result<Option<TokenFamily>> {
        let query = Query::new("SELECT record FROM oauth_families WHERE connection = $1");
        self.reads.record(query.bind(connection.to_string())).await
    }

    async fn family_by_stem(&self, stem: &Digest) -> Result<Option<TokenFamily>> {
        let query = Query::new("SELECT record FROM oauth_families WHERE stem = $1");
        self.reads.record(query.bind(stem.to_string())).await
    }

    async fn sweep(&self, now: Time) -> Result<()> {
        for table in ["oauth_clients", "oauth_families", "oauth_tokens"] {
            self.forget_expired(table, now).await?;
        }
        Ok(())
    }
}
