//! What is made once for an install, and shared by its replicas.

use super::{Database, query::Query};
use crate::{domain::digest::DigestKey, ports::Unavailable};

#[derive(Clone)]
pub struct Install {
    pub digest_key: DigestKey,
    /// The data was copied to another database, and this one takes no more writes.
    pub is_sealed: bool,
}

pub const SEALED: &str =
    "this database was sealed by `db copy`; set database_url to the Postgres that it was copied to";

impl Install {
    pub fn require_unsealed(&self) -> Result<(), Unavailable> {
        if self.is_sealed { Err(Unavailable::new(SEALED)) } else { Ok(()) }
    }
}

impl Database {
    pub async fn install(&self) -> Result<Install, Unavailable> {
        if let Some(install) = self.read_install().await? {
            return Ok(install);
        }
        let create = Query::new(
            "INSERT INTO install (only_row, id, digest_key) VALUES (1, $1, $2) ON CONFLICT DO NOTHING",
        )
        .bind(hex::encode(rand::random::<[u8; 12]>()))
        .bind(rand::random::<[u8; 32]>().to_vec());
        self.writes.execute(create).await?;
        self.read_install().await?.ok_or_else(damaged)
    }

    async fn read_install(&self) -> Result<Option<Install>, Unavailable> {
        let query = Query::new("SELECT digest_key, sealed_at FROM install");
        let Some((key, sealed_at)): Option<(Vec<u8>, Option<i64>)> =
            self.reads.first(query).await?
        else {
            return Ok(None);
        };
        let key = key.try_into().map_err(|_| damaged())?;
        Ok(Some(Install { digest_key: DigestKey::new(&key), is_sealed: sealed_at.is_some() }))
    }
}

fn damaged() -> Unavailable {
    Unavailable::new("the database's `install` table is damaged")
}
