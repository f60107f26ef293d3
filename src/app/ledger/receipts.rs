//! Signs checkpoints and builds receipts. One origin never signs two histories: a head is signed
//! only once it is shown to extend the last one, and has durably taken its place.

use crate::app::retry::MAX_ATTEMPTS;
use crate::app::stores::Stores;
use crate::domain::ledger::{
    Checkpoint, Fact, LedgerRow, MerkleTree, ProvenEntry, Receipt, VerifierKey, salt,
};
use crate::domain::primitives::{CallId, ConnectionId, TenantName};
use crate::ports::Unavailable;
use crate::ports::store::SigningIdentity;

const SEALED: &str = "this database was sealed by `db copy` and signs nothing more; \
    set database_url to the Postgres that it was copied to";
const SHARE_THE_KEY: &str = "every replica must share one key: set `signing_key` to the one in \
    use, which by default is signing.key in the data_dir of the first to start";

/// The install's verifier key. Once there is one, this does not need the signing key.
pub async fn verifier_key(stores: &Stores) -> Result<VerifierKey, Unavailable> {
    match stores.checkpoints.identity().await?.key {
        Some(key) => Ok(key),
        None => require_signer(stores).await,
    }
}

/// Fails unless this process can sign for the install. The first to ask gives the install its key.
pub async fn require_signer(stores: &Stores) -> Result<VerifierKey, Unavailable> {
    Ok(signing_identity(stores).await?.1)
}

/// A signed note that covers every entry committed before this call.
pub async fn checkpoint(stores: &Stores, tenant: &TenantName) -> Result<String, Unavailable> {
    let size = stores.ledger.size(tenant).await?;
    Ok(sign(stores, tenant, size, &[]).await?.note)
}

/// `None` if the tenant has no such call.
pub async fn of_call(
    stores: &Stores,
    tenant: &TenantName,
    call: CallId,
) -> Result<Option<Receipt>, Unavailable> {
    build(stores, tenant, call, |_| true).await
}

/// `None` too if another connection made the call.
pub async fn of_own_call(
    stores: &Stores,
    tenant: &TenantName,
    connection: ConnectionId,
    call: CallId,
) -> Result<Option<Receipt>, Unavailable> {
    build(stores, tenant, call, |start| start.connection == connection).await
}

/// The call's entries and its approval's, in order. `may_see` judges by the first.
pub async fn rows_of_call(
    stores: &Stores,
    tenant: &TenantName,
    call: CallId,
    may_see: impl Fn(&Fact) -> bool,
) -> Result<Option<Vec<LedgerRow>>, Unavailable> {
    let mut rows = stores.ledger.about(tenant, &call.to_string()).await?;
    let Some(first) = rows.first() else { return Ok(None) };
    let start = Fact::read(&first.line).ok_or_else(|| damaged(first))?;
    // The id may be an approval's, which `about` knows as well.
    if start.call != Some(call) || !may_see(&start) {
        return Ok(None);
    }
    if let Some(approval) = &start.approval {
        rows.extend(stores.ledger.about(tenant, approval).await?);
        rows.sort_by_key(|row| row.index);
    }
    Ok(Some(rows))
}

async fn build(
    stores: &Stores,
    tenant: &TenantName,
    call: CallId,
    may_see: impl Fn(&Fact) -> bool,
) -> Result<Option<Receipt>, Unavailable> {
    let Some(rows) = rows_of_call(stores, tenant, call, may_see).await? else { return Ok(None) };
    let indexes: Vec<_> = rows.iter().map(|row| row.index).collect();
    let size = indexes.last().map_or(0, |last| last + 1);
    let SignedCheckpoint { checkpoint, note, tree } = sign(stores, tenant, size, &indexes).await?;
    let prove =
        |row| ProvenEntry::new(row, &tree, &checkpoint.head, &note).ok_or_else(|| damaged(row));
    let entries = rows.iter().map(prove).collect::<Result<_, _>>()?;
    Ok(Some(Receipt { salt: salt(&stores.key, call), entries }))
}

fn damaged(row: &LedgerRow) -> Unavailable {
    Unavailable(format!("entry {} is damaged; run `doorward ledger verify`", row.index))
}

struct SignedCheckpoint {
    checkpoint: Checkpoint,
    note: String,
    tree: MerkleTree,
}

/// Signs a head of at least `least` entries, with a tree that can prove those at `indexes`. The last
/// head serves again if it is large enough, so that most receipts write nothing.
async fn sign(
    stores: &Stores,
    tenant: &TenantName,
    least: u64,
    indexes: &[u64],
) -> Result<SignedCheckpoint, Unavailable> {
    for _ in 0..MAX_ATTEMPTS {
        let (identity, key) = signing_identity(stores).await?;
        let origin = identity.origin(tenant);
        // In this order, only a ledger that was cut is shorter than what was signed.
        let last = stores.checkpoints.last_signed(&origin).await?;
        let committed = stores.ledger.size(tenant).await?;
        let size = if last.size >= least { last.size } else { committed };
        let rows = MerkleTree::rows_needed(size, last.size, indexes);
        let hashes = stores.checkpoints.hashes(tenant, &rows).await?;
        let tree = MerkleTree::new(size, rows.into_iter().zip(hashes));
        let head = tree.head_after(&last).filter(|_| committed >= size).ok_or_else(|| {
            Unavailable(format!(
                "the ledger {origin} was cut, rewritten or damaged, and is not signed again; \
                 run `doorward ledger verify`"
            ))
        })?;
        let checkpoint = Checkpoint { origin, head };
        if head == last || stores.checkpoints.advance(&last, &checkpoint).await? {
            let signature = stores.signer.sign(checkpoint.text().as_bytes()).await?;
            let note = checkpoint.note(&key, &signature).map_err(Unavailable::new)?;
            return Ok(SignedCheckpoint { checkpoint, note, tree });
        }
    }
    Err(Unavailable::new("too many checkpoints are being signed at once; try again"))
}

async fn signing_identity(stores: &Stores) -> Result<(SigningIdentity, VerifierKey), Unavailable> {
    let mut identity = stores.checkpoints.identity().await?;
    if identity.is_sealed {
        return Err(Unavailable::new(SEALED));
    }
    if identity.key.is_none() {
        stores.signer.create().await?;
    }
    let public = stores.signer.public_key().await?.ok_or_else(|| {
        Unavailable(format!("the database has a signing key that is not here; {SHARE_THE_KEY}"))
    })?;
    let ours = VerifierKey::of(&identity.install, &public).map_err(Unavailable::new)?;
    if identity.key.is_none() {
        stores.checkpoints.adopt_key(&ours).await?;
        identity = stores.checkpoints.identity().await?;
    }
    if identity.key.as_ref() != Some(&ours) {
        return Err(Unavailable(format!(
            "the signing key differs from the database's; {SHARE_THE_KEY}"
        )));
    }
    Ok((identity, ours))
}
