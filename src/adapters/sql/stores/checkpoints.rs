use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, ROLLED_BACK, from_column, from_record};
use crate::domain::ledger::{Checkpoint, CheckpointOrigin, KeyRotation, TreeHead, VerifierKey};
use crate::ports::store::{CheckpointStore, SigningIdentity};
use crate::ports::{Result, Unavailable};

#[async_trait]
impl CheckpointStore for Database {
    async fn identity(&self) -> Result<SigningIdentity> {
        let query = Query::new(
            "SELECT id, epoch, verifier_key, sealed_at, rotations, sealing_key FROM install",
        );
        let row = self
            .reads
            .first::<(String, i64, Option<String>, Option<i64>, String, String)>(query)
            .await?;
        let (install, epoch, key, sealed_at, rotations, sealing_key) =
            row.ok_or_else(|| Unavailable::new("the database's `install` table is empty"))?;
        let erased = Query::new("SELECT name, erased_at FROM tenants WHERE erased_at > 0");
        let erased = self.reads.all::<(String, i64)>(erased).await?.into_iter();
        let erased = erased.map(|(name, at)| Ok((from_column(&name)?, at.unsigned_abs())));
        Ok(SigningIdentity {
            erased: erased.collect::<Result<_>>()?,
            install,
            epoch: epoch.unsigned_abs(),
            key: key.as_deref().map(from_column).transpose()?,
            is_sealed: sealed_at.is_some(),
            rotations: from_record(&rotations)?,
            sealing_key: hex::decode(sealing_key).map_err(Unavailable::new)?,
        })
    }

    async fn adopt_key(&self, key: &VerifierKey) -> Result<()> {
        let query = Query::new(
            "UPDATE install SET verifier_key = $1, sealing_key = '' WHERE verifier_key IS NULL",
        );
        self.writes.execute(query.bind(key.to_string())).await?;
        Ok(())
    }

    async fn adopt_sealing_key(&self, under: &VerifierKey, wrapped: &[u8]) -> Result<()> {
        let query = Query::new(
            "UPDATE install SET sealing_key = $2 WHERE verifier_key = $1 AND sealing_key = ''",
        );
        self.writes.execute(query.bind(under.to_string()).bind(hex::encode(wrapped))).await?;
        Ok(())
    }

    async fn rotate(
        &self,
        from: &SigningIdentity,
        rotation: &KeyRotation,
        sealing_key: &[u8],
    ) -> Result<bool> {
        let query = Query::new(
            "UPDATE install SET verifier_key = $1, sealing_key = $2, rotations = $3
             WHERE verifier_key = $4 AND sealing_key = $5",
        )
        .bind(rotation.new_key.to_string())
        .bind(hex::encode(sealing_key))
        .bind_json(&Vec::from_iter(from.rotations.iter().chain([rotation])))
        .bind(rotation.previous_key.to_string())
        .bind(hex::encode(&from.sealing_key));
        Ok(self.writes.execute(query).await? > 0)
    }

    async fn last_signed(&self, origin: &CheckpointOrigin) -> Result<TreeHead> {
        let query =
            Query::new("SELECT size, root FROM signed_heads WHERE tenant = $1 AND epoch = $2");
        let query = query.bind(&origin.tenant).bind(origin.epoch);
        Ok(match self.reads.first::<(i64, String)>(query).await? {
            Some((size, root)) => TreeHead { size: size.unsigned_abs(), root: from_column(&root)? },
            None => TreeHead::default(),
        })
    }

    async fn advance(&self, last: &TreeHead, next: &Checkpoint) -> Result<bool> {
        // A database that has lost commits may have forgotten a head that this origin signed.
        if self.install().await?.is_rolled_back {
            return Err(Unavailable::new(ROLLED_BACK));
        }
        let query = Query::new(
            "INSERT INTO signed_heads (tenant, epoch, size, root)
             SELECT $1, $2, $3, $4 FROM install, (SELECT coalesce(max(erased_at), 0) AS erased_at
                                                  FROM tenants WHERE name = $1) AS own
             WHERE $2 = CASE WHEN erased_at > epoch THEN erased_at ELSE epoch END AND sealed_at IS NULL
             ON CONFLICT (tenant, epoch) DO UPDATE SET size = $3, root = $4
             WHERE signed_heads.size = $5",
        )
        .bind(&next.origin.tenant)
        .bind(next.origin.epoch)
        .bind(next.head.size)
        .bind(next.head.root.to_string())
        .bind(last.size);
        Ok(self.writes.execute(query).await? > 0)
    }
}
