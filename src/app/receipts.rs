//! Signs checkpoints and builds receipts. One origin never signs two histories: a head is signed
//! only once it is shown to extend the last one, and has durably taken its place.

use super::records::{MAX_ATTEMPTS, Records};
use crate::{
    domain::{
        id::{CallId, ConnectionId},
        ledger::{
            checkpoint::{Checkpoint, VerifierKey},
            entry,
            head::Row,
            receipt::{ProvenEntry, Receipt},
            story::Fact,
            tree::Tree,
        },
        name::TenantName,
    },
    ports::{Unavailable, checkpoints::Identity},
};

const SEALED: &str = "this database was sealed by `db copy` and signs nothing more; \
    set database_url to the Postgres that it was copied to";
const SHARE_THE_KEY: &str = "every replica must share one key: set `signing_key` to the one in \
    use, which by default is signing.key in the data_dir of the first to start";

/// The install's verifier key. Once there is one, this does not need the signing key.
pub async fn verifier_key(records: &Records) -> Result<VerifierKey, Unavailable> {
    match records.checkpoints.identity().await?.key {
        Some(key) => Ok(key),
        None => require_signer(records).await,
    }
}

/// Fails unless this process can sign for the install. The first to ask gives the install its key.
pub async fn require_signer(records: &Records) -> Result<VerifierKey, Unavailable> {
    Ok(signing_identity(records).await?.1)
}

/// A signed note that covers every entry committed before this call.
pub async fn checkpoint(records: &Records, tenant: &TenantName) -> Result<String, Unavailable> {
    let size = records.ledger.size(tenant).await?;
    Ok(sign(records, tenant, size, &[]).await?.note)
}

/// `None` if the tenant has no such call.
pub async fn of_call(
    records: &Records,
    tenant: &TenantName,
    call: CallId,
) -> Result<Option<Receipt>, Unavailable> {
    build(records, tenant, call, |_| true).await
}

/// `None` too if another connection made the call.
pub async fn of_own_call(
    records: &Records,
    tenant: &TenantName,
    connection: ConnectionId,
    call: CallId,
) -> Result<Option<Receipt>, Unavailable> {
    build(records, tenant, call, |start| start.connection == connection).await
}

/// The call's entries and its approval's, in order. `may_see` judges by the first.
pub async fn rows_of_call(
    records: &Records,
    tenant: &TenantName,
    call: CallId,
    may_see: impl Fn(&Fact) -> bool,
) -> Result<Option<Vec<Row>>, Unavailable> {
    let mut rows = records.ledger.about(tenant, &call.to_string()).await?;
    let Some(first) = rows.first() else { return Ok(None) };
    let start = Fact::read(&first.line).ok_or_else(|| damaged(first))?;
    // The id may be an approval's, which `about` knows as well.
    if start.call != Some(call) || !may_see(&start) {
        return Ok(None);
    }
    if let Some(approval) = &start.approval {
        rows.extend(records.ledger.about(tenant, approval).await?);
        rows.sort_by_key(|row| row.index);
    }
    Ok(Some(rows))
}

async fn build(
    records: &Records,
    tenant: &TenantName,
    call: CallId,
    may_see: impl Fn(&Fact) -> bool,
) -> Result<Option<Receipt>, Unavailable> {
    let Some(rows) = rows_of_call(records, tenant, call, may_see).await? else { return Ok(None) };
    let indexes: Vec<_> = rows.iter().map(|row| row.index).collect();
    let size = indexes.last().map_or(0, |last| last + 1);
    let Signed { checkpoint, note, tree } = sign(records, tenant, size, &indexes).await?;
    let prove =
        |row| ProvenEntry::new(row, &tree, &checkpoint.head, &note).ok_or_else(|| damaged(row));
    let entries = rows.iter().map(prove).collect::<Result<_, _>>()?;
    Ok(Some(Receipt { salt: entry::salt(&records.key, call), entries }))
}

fn damaged(row: &Row) -> Unavailable {
    Unavailable(format!("entry {} is damaged; run `doorward ledger verify`", row.index))
}

struct Signed {
    checkpoint: Checkpoint,
    note: String,
    tree: Tree,
}

/// Signs a head of at least `least` entries, with a tree that can prove those at `indexes`. The last
/// head serves again if it is large enough, so that most receipts write nothing.
async fn sign(
    records: &Records,
    tenant: &TenantName,
    least: u64,
    indexes: &[u64],
) -> Result<Signed, Unavailable> {
    for _ in 0..MAX_ATTEMPTS {
        let (identity, key) = signing_identity(records).await?;
        let origin = identity.origin(tenant);
        // In this order, only a ledger that was cut is shorter than what was signed.
        let last = records.checkpoints.last_signed(&origin).await?;
        let committed = records.ledger.size(tenant).await?;
        let size = if last.size >= least { last.size } else { committed };
        let rows = Tree::rows_needed(size, last.size, indexes);
        let hashes = records.checkpoints.hashes(tenant, &rows).await?;
        let tree = Tree::new(size, rows.into_iter().zip(hashes));
        let head = tree.head_after(&last).filter(|_| committed >= size).ok_or_else(|| {
            Unavailable(format!(
                "the ledger {origin} was cut, rewritten or damaged, and is not signed again; \
                 run `doorward ledger verify`"
            ))
        })?;
        let checkpoint = Checkpoint { origin, head };
        if head == last || records.checkpoints.advance(&last, &checkpoint).await? {
            let signature = records.signer.sign(checkpoint.text().as_bytes()).await?;
            let note = checkpoint.note(&key, &signature).map_err(Unavailable::new)?;
            return Ok(Signed { checkpoint, note, tree });
        }
    }
    Err(Unavailable::new("too many checkpoints are being signed at once; try again"))
}

async fn signing_identity(records: &Records) -> Result<(Identity, VerifierKey), Unavailable> {
    let mut identity = records.checkpoints.identity().await?;
    if identity.is_sealed {
        return Err(Unavailable::new(SEALED));
    }
    if identity.key.is_none() {
        records.signer.create().await?;
    }
    let public = records.signer.public_key().await?.ok_or_else(|| {
        Unavailable(format!("the database has a signing key that is not here; {SHARE_THE_KEY}"))
    })?;
    let ours = VerifierKey::of(&identity.install, &public).map_err(Unavailable::new)?;
    if identity.key.is_none() {
        records.checkpoints.adopt_key(&ours).await?;
        identity = records.checkpoints.identity().await?;
    }
    if identity.key.as_ref() != Some(&ours) {
        return Err(Unavailable(format!(
            "the signing key differs from the database's; {SHARE_THE_KEY}"
        )));
    }
    Ok((identity, ours))
}
