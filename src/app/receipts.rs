//! Signs checkpoints and builds receipts. One origin never signs two histories: a head is signed
//! only once it is shown to extend the last one, and has durably taken its place.

use std::sync::Arc;

use ed25519_dalek::VerifyingKey;

use super::retry::{MAX_ATTEMPTS, retry};
use crate::domain::approvals::request_salt;
use crate::domain::ledger::{
    Checkpoint, CheckpointOrigin, LedgerRow, MerkleTree, NoReceipt, ParsedLedgerLine, ProvenEntry,
    Receipt, TreeHead, VerifierKey, salt,
};
use crate::domain::primitives::{CallId, DigestKey, TenantName};
use crate::ports::external::Signer;
use crate::ports::store::{CheckpointStore, LedgerReader, SigningIdentity};
use crate::ports::{Result, Unavailable};

const SEALED: &str = "this database was sealed by `db copy` and signs nothing more; \
    set database_url to the Postgres that it was copied to";
const SHARE_THE_KEY: &str = "every replica must share one key: set `signing_key` to the one in \
    use, which by default is signing.key in the data_dir of the first to start. If it is lost, run \
    `doorward ledger rotate-key --lost`";

/// It keeps the signer to itself, so whoever holds it can have only true heads signed.
#[derive(Clone)]
pub struct ReceiptService {
    ledger: Arc<dyn LedgerReader>,
    checkpoints: Arc<dyn CheckpointStore>,
    signer: Arc<dyn Signer>,
    key: DigestKey,
}

/// The install's key, as verifiers know it and as the signer does.
type HeldKey = (VerifierKey, VerifyingKey);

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
        self.signer.public_keys().await.map(drop)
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
        Ok(self.signing_identity().await?.1.0)
    }

    /// A signed note that covers every entry committed before this call.
    pub async fn checkpoint(&self, tenant: &TenantName) -> Result<String> {
        let size = self.ledger.size(tenant).await?;
        Ok(self.sign(tenant, size, &[]).await?.note)
    }

    /// A signed note for an earlier head, which a larger one that is signed is shown to extend.
    pub async fn checkpoint_at(&self, tenant: &TenantName, head: TreeHead) -> Result<String> {
        let Checkpoint { origin, head: signed } =
            self.sign(tenant, head.size, &[]).await?.checkpoint;
        if self.tree(tenant, signed.size, head.size, &[]).await?.head_after(&head) != Some(signed) {
            return Err(cut(&origin));
        }
        self.note(&self.signing_identity().await?.1, &Checkpoint { origin, head }.text()).await
    }

    /// The rows that give the head at `size`, show that it extends the one at `earlier`, and prove `indexes`.
    pub async fn tree(
        &self,
        tenant: &TenantName,
        size: u64,
        earlier: u64,
        indexes: &[u64],
    ) -> Result<MerkleTree> {
        let rows = MerkleTree::rows_needed(size, earlier, indexes);
        let hashes = self.ledger.hashes(tenant, &rows).await?;
        Ok(MerkleTree::new(size, rows.into_iter().zip(hashes)))
    }

    /// The call's entries and its approval's, in order. `may_see` judges by the first.
    pub async fn rows_of_call(
        &self,
        tenant: &TenantName,
        call: CallId,
        may_see: impl Fn(&ParsedLedgerLine) -> bool,
    ) -> Result<Result<Vec<LedgerRow>, NoReceipt>> {
        let mut rows = self.ledger.about(tenant, &call.to_string()).await?;
        let kept_from = self.ledger.start(tenant).await?;
        let read = |row: &LedgerRow| ParsedLedgerLine::read(&row.line).ok_or_else(|| damaged(row));
        let start = rows.first().filter(|row| row.index >= kept_from).map(read).transpose()?;
        // The id may be an approval's, which `about` knows as well. An outcome may have outlasted its intent.
        let Some(start) =
            start.filter(|it| it.call == Some(call) && it.verdict.is_some() && may_see(it))
        else {
            return Ok(Err(self.why_missing(tenant, call, kept_from).await?));
        };
        let Some(approval) = start.approval else { return Ok(Ok(rows)) };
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
        Ok(Ok(rows))
    }

    /// By the id's own time alone, so that the answer says nothing of another's calls.
    async fn why_missing(
        &self,
        tenant: &TenantName,
        call: CallId,
        kept_from: u64,
    ) -> Result<NoReceipt> {
        let oldest = self.ledger.rows(tenant, kept_from, u32::from(kept_from > 0)).await?.pop();
        Ok(match oldest.and_then(|row| ParsedLedgerLine::read(&row.line)) {
            Some(oldest) if call.time() <= oldest.time => NoReceipt::Pruned,
            _ => NoReceipt::Unknown,
        })
    }

    /// A call that the asker may not see is answered as one that does not exist.
    pub async fn of_call(
        &self,
        tenant: &TenantName,
        call: CallId,
        may_see: impl Fn(&ParsedLedgerLine) -> bool,
    ) -> Result<Result<Receipt, NoReceipt>> {
        let rows = match self.rows_of_call(tenant, call, may_see).await? {
            Ok(rows) => rows,
            Err(why) => return Ok(Err(why)),
        };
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
        Ok(Ok(Receipt { salt: salt(&self.key, call), request_salt, entries }))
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
        let tree = self.tree(tenant, size, last.size, indexes).await?;
        let head =
            tree.head_after(&last).filter(|_| committed >= size).ok_or_else(|| cut(&origin))?;
        let checkpoint = Checkpoint { origin, head };
        if head != last && !self.checkpoints.advance(&last, &checkpoint).await? {
            return Ok(None);
        }
        let note = self.note(&key, &checkpoint.text()).await?;
        Ok(Some(SignedCheckpoint { checkpoint, note, tree }))
    }

    async fn note(&self, (key, public): &HeldKey, text: &str) -> Result<String> {
        key.note(text, &self.signer.sign(public, text.as_bytes()).await?).map_err(Unavailable::new)
    }

    async fn signing_identity(&self) -> Result<(SigningIdentity, HeldKey)> {
        let mut identity = self.checkpoints.identity().await?;
        if identity.is_sealed {
            return Err(Unavailable::new(SEALED));
        }
        if identity.key.is_none() {
            self.signer.create().await?;
            if let Some(first) = self.signer.public_keys().await?.first() {
                let ours = VerifierKey::of(&identity.install, first).map_err(Unavailable::new)?;
                self.checkpoints.adopt_key(&ours).await?;
            }
            identity = self.checkpoints.identity().await?;
        }
        let mut held = self.signer.public_keys().await?;
        if !held.iter().any(|key| identity.has_key(key)) {
            self.signer.reread().await?;
            held = self.signer.public_keys().await?;
        }
        let fault = match held.is_empty() {
            true => "the database has a signing key that is not here",
            false => "the signing key differs from the database's",
        };
        let ours = identity.key.clone().zip(held.into_iter().find(|key| identity.has_key(key)));
        Ok((identity, ours.ok_or_else(|| Unavailable(format!("{fault}; {SHARE_THE_KEY}")))?))
    }
}

fn cut(origin: &CheckpointOrigin) -> Unavailable {
    Unavailable(format!(
        "the ledger {origin} was cut, rewritten or damaged, and is not signed again; \
         run `doorward ledger verify`"
    ))
}

fn damaged(row: &LedgerRow) -> Unavailable {
    Unavailable(format!("entry {} is damaged; run `doorward ledger verify`", row.index))
}
