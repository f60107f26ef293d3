//! What is made once for an install, and shared by its replicas.

use super::database::Database;
use super::engine::{Query, ROLLED_BACK, SEALED};
use crate::domain::primitives::DigestKey;
use crate::ports::{Result, Unavailable};

#[derive(Clone)]
pub struct InstallRecord {
    pub digest_key: DigestKey,
    /// The data was copied to another database, and this one takes no more writes.
    pub is_sealed: bool,
    /// A server saw it lose commits, and no restore has followed.
    pub is_rolled_back: bool,
}

impl InstallRecord {
    pub fn require_usable(&self) -> Result<()> {
        match self {
            Self { is_sealed: true, .. } => Err(Unavailable::new(SEALED)),
            Self { is_rolled_back: true, .. } => Err(Unavailable::new(ROLLED_BACK)),
            _ => Ok(()),
        }
    }
}

impl Database {
    pub async fn install(&self) -> Result<InstallRecord> {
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

    async fn read_install(&self) -> Result<Option<InstallRecord>> {
        let query = Query::new("SELECT digest_key, sealed_at, rolled_back_at FROM install");
        let row = self.reads.first::<(Vec<u8>, Option<i64>, Option<i64>)>(query).await?;
        let Some((key, sealed_at, rolled_back_at)) = row else { return Ok(None) };
        Ok(Some(InstallRecord {
            digest_key: DigestKey::new(&key.try_into().map_err(|_| damaged())?),
            is_sealed: sealed_at.is_some(),
            is_rolled_back: rolled_back_at.is_some(),
        }))
    }
}

fn damaged() -> Unavailable {
    Unavailable::new("the database's `install` table is damaged")
}
