//! Signs checkpoints and builds receipts. One origin never signs two histories: a head is signed
//! only once it is shown to extend the last one, and has durably taken its place.

use std::sync::Arc;

use super::retry::{MAX_ATTEMPTS, retry};
use crate::domain::approvals::request_salt;
use crate::domain::ledger::{
    Checkpoint, CheckpointOrigin, LedgerRow, MerkleTree, ParsedLedgerLine, ProvenEntry, Receipt,
    TreeHead, VerifierKey, salt,
};
use crate::domain::primitives::{CallId, DigestKey, TenantName};
use crate::ports::external::Signer;
use crate::ports::store::{CheckpointStore, LedgerReader, SigningIdentity};
use crate::ports::{Result, Unavailable};

const SEALED: &str = "this database was sealed by `db copy` and signs nothing more; \
    set database_url to the Postgres that it was copied to";
const SHARE_THE_KEY: &str = "every replica must share one key: set `signing_key` to the one in \
    use, which by default is signing.key in the data_dir of the first to start";

/// It keeps the signer to itself, so whoever holds it can have only true heads signed.
#[derive(Clone)]
pub struct ReceiptService {
    ledger: Arc<dyn LedgerReader>,
    checkpoints: Arc<dyn CheckpointStore>,
    signer: Arc<dyn Signer>,
    key: DigestKey,
}

struct SignedCheckpoint {
    checkpoint: Checkpoint,
    note: String,
    tree: MerkleTree,
}

impl ReceiptService {
    pub fn new(
        ledger: Arc<dyn LedgerReader>,
        checkpoints: Arc<dyn CheckpointStore>,
        signer: Arc<dyn Signer>,
        key: DigestKey,
    ) -> Self {
        Self { ledger, checkpoints, signer, key }
    }

    pub async fn identity(&self) -> Result<SigningIdentity> {
        self.checkpoints.identity().await
    }

    pub async fn last_signed(&self, origin: &CheckpointOrigin) -> Result<TreeHead> {
        self.checkpoints.last_signed(origin).await
    }

    /// Fails if the signing key cannot be read. Unlike [`Self::require_signer`], it settles nothing.
    pub async fn probe_signer(&self) -> Result<()> {
        self.signer.public_key().await.map(drop)
    }

    /// The install's verifier key. Once there is one, this does not need the signing key.
    pub async fn verifier_key(&self) -> Result<VerifierKey> {
        match self.checkpoints.identity().await?.key {
            Some(key) => Ok(key),
            None => self.require_signer().await,
        }
    }

    /// Fails unless this process can sign for the install. The first to ask gives the install its key.
    pub async fn require_signer(&self) -> Result<VerifierKey> {
        Ok(self.signing_identity().await?.1)
    }

    /// A signed note that covers every entry committed before this call.
    pub async fn checkpoint(&self, tenant: &TenantName) -> Result<String> {
        let size = self.ledger.size(tenant).await?;
        Ok(self.sign(tenant, size, &[]).await?.note)
    }

    /// The call's entries and its approval's, in order. `may_see` judges by the first.
    pub async fn rows_of_call(
        &self,
        tenant: &TenantName,
        call: CallId,
        may_see: impl Fn(&ParsedLedgerLine) -> bool,
    ) -> Result<Option<Vec<LedgerRow>>> {
        let mut rows = self.ledger.about(tenant, &call.to_string()).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let start = ParsedLedgerLine::read(&first.line).ok_or_else(|| damaged(first))?;
        // The id may be an approval's, which `about` knows as well.
        if start.call != Some(call) || !may_see(&start) {
            return Ok(None);
        }
        let Some(approval) = start.approval else { return Ok(Some(rows)) };
        for row in self.ledger.about(tenant, &approval.to_string()).await? {
            let entry = ParsedLedgerLine::read(&row.line).ok_or_else(|| damaged(&row))?;
            if let Some(signature) = &entry.signature {
                // A passkey's first entry is the one that enrolled it.
                let about = self.ledger.about(tenant, &signature.passkey.to_string()).await?;
                rows.extend(about.into_iter().next());
            }
            // What became of the request itself has no bearing on a later call.
            rows.extend((entry.approves() || !start.on_standing).then_some(row));
        }
        rows.sort_by_key(|row| row.index);
        rows.dedup_by_key(|row| row.index);
        Ok(Some(rows))
    }

    /// `None` if the tenant has no such call, or if it is not one that the asker `may_see`.
    pub async fn of_call(
        &self,
        tenant: &TenantName,
        call: CallId,
        may_see: impl Fn(&ParsedLedgerLine) -> bool,
    ) -> Result<Option<Receipt>> {
        let Some(rows) = self.rows_of_call(tenant, call, may_see).await? else { return Ok(None) };
        let indexes: Vec<_> = rows.iter().map(|row| row.index).collect();
        let size = indexes.last().map_or(0, |last| last + 1);
        let SignedCheckpoint { checkpoint, note, tree } = self.sign(tenant, size, &indexes).await?;
        let prove =
            |row| ProvenEntry::new(row, &tree, &checkpoint.head, &note).ok_or_else(|| damaged(row));
        let entries = rows.iter().map(prove).collect::<Result<_, _>>()?;
        let read = || rows.iter().filter_map(|row| ParsedLedgerLine::read(&row.line));
        let is_own = !read().any(|entry| entry.on_standing);
        let signed = read()
            .find(|entry| is_own && entry.signature.is_some())
            .and_then(|entry| entry.approval);
        let request_salt = signed.map(|request| request_salt(&self.key, request));
        Ok(Some(Receipt { salt: salt(&self.key, call), request_salt, entries }))
    }

    /// Signs a head of at least `least` entries, with a tree that can prove those at `indexes`.
    async fn sign(
        &self,
        tenant: &TenantName,
        least: u64,
        indexes: &[u64],
    ) -> Result<SignedCheckpoint> {
        let attempt = || self.try_to_sign(tenant, least, indexes);
        let signed = retry(MAX_ATTEMPTS, |it| matches!(it, Ok(None)), attempt).await?;
        signed.ok_or_else(|| {
            Unavailable::new("too many checkpoints are being signed at once; try again")
        })
    }

    /// `None` if another signed meanwhile. The last head serves again if it is large enough, so that
    /// most receipts write nothing.
    async fn try_to_sign(
        &self,
        tenant: &TenantName,
        least: u64,
        indexes: &[u64],
    ) -> Result<Option<SignedCheckpoint>> {
        let (identity, key) = self.signing_identity().await?;
        let origin = identity.origin(tenant);
        // In this order, only a ledger that was cut is shorter than what was signed.
        let last = self.checkpoints.last_signed(&origin).await?;
        let committed = self.ledger.size(tenant).await?;
        let size = if last.size >= least { last.size } else { committed };
        let rows = MerkleTree::rows_needed(size, last.size, indexes);
        let hashes = self.ledger.hashes(tenant, &rows).await?;
        let tree = MerkleTree::new(size, rows.into_iter().zip(hashes));
        let head = tree.head_after(&last).filter(|_| committed >= size).ok_or_else(|| {
            Unavailable(format!(
                "the ledger {origin} was cut, rewritten or damaged, and is not signed again; \
                 run `doorward ledger verify`"
            ))
        })?;
        let checkpoint = Checkpoint { origin, head };
        if head != last && !self.checkpoints.advance(&last, &checkpoint).await? {
            return Ok(None);
        }
        let signature = self.signer.sign(checkpoint.text().as_bytes()).await?;
        let note = checkpoint.note(&key, &signature).map_err(Unavailable::new)?;
        Ok(Some(SignedCheckpoint { checkpoint, note, tree }))
    }

    async fn signing_identity(&self) -> Result<(SigningIdentity, VerifierKey)> {
        let mut identity = self.checkpoints.identity().await?;
        if identity.is_sealed {
            return Err(Unavailable::new(SEALED));
        }
        if identity.key.is_none() {
            self.signer.create().await?;
        }
        let public = self.signer.public_key().await?.ok_or_else(|| {
            Unavailable(format!("the database has a signing key that is not here; {SHARE_THE_KEY}"))
        })?;
        let ours = VerifierKey::of(&identity.install, &public).map_err(Unavailable::new)?;
        if identity.key.is_none() {
            self.checkpoints.adopt_key(&ours).await?;
            identity = self.checkpoints.identity().await?;
        }
        if identity.key.as_ref() != Some(&ours) {
            return Err(Unavailable(format!(
                "the signing key differs from the database's; {SHARE_THE_KEY}"
            )));
        }
        Ok((identity, ours))
    }
}

fn damaged(row: &LedgerRow) -> Unavailable {
    Unavailable(format!("entry {} is damaged; run `doorward ledger verify`", row.index))
}
