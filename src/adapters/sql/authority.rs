use async_trait::async_trait;

use super::{
    Database,
    query::{Query, from_column, from_record},
};
use crate::{
    domain::{
        caller::{Authority, Version},
        connection::Connection,
        digest::Digest,
        name::TenantName,
    },
    ports::{Unavailable, authority::AuthorityReads},
};

#[async_trait]
impl AuthorityReads for Database {
    async fn by_credential(&self, credential: &Digest) -> Result<Option<Authority>, Unavailable> {
        let query = Query::new(
            "SELECT tenant, version, record FROM connections JOIN tenants ON name = tenant
             WHERE credential = $1",
        );
        let found: Option<(String, i64, String)> = self.reads.first(query.bind(credential)).await?;
        let Some((tenant, version, record)) = found else { return Ok(None) };
        Ok(Some(Authority {
            tenant: from_column(&tenant)?,
            version: Version(version),
            connection: from_record(&record)?,
        }))
    }

    async fn connections(
        &self,
        tenant: &TenantName,
    ) -> Result<(Version, Vec<Connection>), Unavailable> {
        let version = self.version(tenant).await?;
        let query = Query::new("SELECT record FROM connections WHERE tenant = $1 ORDER BY id");
        let records: Vec<(String,)> = self.reads.all(query.bind(tenant)).await?;
        Ok((
            version,
            records.iter().map(|(record,)| from_record(record)).collect::<Result<_, _>>()?,
        ))
    }

    async fn version(&self, tenant: &TenantName) -> Result<Version, Unavailable> {
        let query = Query::new("SELECT version FROM tenants WHERE name = $1").bind(tenant);
        Ok(self.reads.first(query).await?.map(|(version,)| Version(version)).unwrap_or_default())
    }
}
