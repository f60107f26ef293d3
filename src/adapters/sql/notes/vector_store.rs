use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, SqlPool, from_column, over_rows};
use crate::domain::notes::search::{PassageDigest, Vector};
use crate::domain::primitives::{Digest, TenantName};
use crate::ports::Result;
use crate::ports::notes::VectorStore;

/// So that no statement keeps the index from a note that was just written.
const ROWS_PER_DELETE: usize = 500;

struct SqlVectorStore {
    pool: SqlPool,
    writes: SqlPool,
    tenant: TenantName,
    model: String,
}

impl Database {
    pub fn vector_store(&self, tenant: &TenantName, model: Digest) -> Arc<dyn VectorStore> {
        Arc::new(SqlVectorStore {
            pool: self.index.clone(),
            writes: self.index_writes.clone(),
            tenant: tenant.clone(),
            model: model.short(6),
        })
    }
}

#[async_trait]
impl VectorStore for SqlVectorStore {
    async fn get(&self, passages: &[PassageDigest]) -> Result<HashMap<PassageDigest, Vector>> {
        let query = over_rows!(
            "SELECT value->>0, (SELECT vector FROM passage_vectors
                 WHERE tenant = $1 AND model = $2 AND passage = value->>0) FROM",
            "$3",
            ""
        );
        let query = query
            .bind(&self.tenant)
            .bind(&*self.model)
            .bind_json(&Vec::from_iter(passages.chunks(1)));
        let rows: Vec<(String, Option<Vec<u8>>)> = self.pool.all(query).await?;
        let found = rows.into_iter().filter_map(|(passage, vector)| Some((passage, vector?)));
        found
            .map(|(passage, vector)| Ok((from_column(&passage)?, Vector::from_bytes(&vector))))
            .collect()
    }

    async fn put(&self, vectors: &[(PassageDigest, Vector)]) -> Result<()> {
        // Two replicas that insert the same rows in one order cannot deadlock.
        let query = Query::either(
            "INSERT OR IGNORE INTO passage_vectors SELECT $1, $2, value->>0, unhex(value->>1) FROM json_each($3)",
            "INSERT INTO passage_vectors SELECT $1, $2, value->>0, decode(value->>1, 'hex')
             FROM json_array_elements($3::json) ORDER BY 3 ON CONFLICT DO NOTHING",
        );
        let rows = Vec::from_iter(
            vectors.iter().map(|(passage, vector)| (passage, hex::encode(vector.to_bytes()))),
        );
        self.writes.execute(query.bind(&self.tenant).bind(&*self.model).bind_json(&rows)).await?;
        Ok(())
    }

    async fn keep_only(&self, passages: &HashSet<PassageDigest>) -> Result<()> {
        let query = Query::new("SELECT model, passage FROM passage_vectors WHERE tenant = $1");
        let mut unused: Vec<(String, String)> = self.pool.all(query.bind(&self.tenant)).await?;
        unused.retain(|(model, passage)| {
            *model != self.model || !passage.parse().is_ok_and(|it| passages.contains(&it))
        });
        for rows in unused.chunks(ROWS_PER_DELETE) {
            let query = over_rows!(
                "DELETE FROM passage_vectors WHERE (tenant, model, passage) IN (SELECT $1, value->>0, value->>1 FROM",
                "$2",
                ")"
            );
            self.writes.execute(query.bind(&self.tenant).bind_json(&rows)).await?;
        }
        Ok(())
    }
}
