//! Changing the signing key. Each step can be repeated, so one that is interrupted is run again.

use anyhow::{Context, ensure};

use crate::app::stores::AuthorityStores;
use crate::domain::ledger::{Event, KeyRotation, VerifierKey, unused_key};
use crate::domain::primitives::Principal;
use crate::ports::external::Signer;
use crate::ports::store::{CheckpointStore, Commit};

/// Also returns whether the old key is gone from where the keys are kept.
pub async fn rotate_key(
    stores: &AuthorityStores,
    (signer, store): (&dyn Signer, &dyn CheckpointStore),
    is_lost: bool,
) -> anyhow::Result<(KeyRotation, bool)> {
    if !is_lost {
        stores.receipts.require_signer().await?;
    }
    let (identity, held) = (store.identity().await?, signer.public_keys().await?);
    let previous_key =
        identity.key.clone().context("this install has no signing key yet, so none is lost")?;
    let old = held.iter().find(|key| identity.has_key(key));
    ensure!(
        !is_lost || old.is_none(),
        "the key is not lost, as it is here; leave out --lost, so that it vouches for the new one"
    );

    let new = match unused_key(&held, &identity.keys(), |key| {
        VerifierKey::of(&identity.install, key).ok()
    }) {
        Some(prepared) => *prepared,
        None => signer.add_key().await?,
    };
    let mut rotation = KeyRotation {
        previous_key,
        new_key: VerifierKey::of(&identity.install, &new)?,
        note: None,
    };
    if let Some(old) = old {
        let text = rotation.text();
        rotation.note =
            Some(rotation.previous_key.note(&text, &signer.sign(old, text.as_bytes()).await?)?);
    }
    for (tenant, _) in stores.ledger.sizes().await? {
        let event =
            Event::KeyRotated { by: Principal::command_line(), rotation: rotation.clone().into() };
        stores.journal.commit(Commit::of(&tenant, event)).await?;
    }
    let sealing_key = signer.rewrap(&new, identity.sealing_key.clone()).await?.unwrap_or_default();
    ensure!(
        store.rotate(&identity, &rotation, &sealing_key).await?,
        "another process changed the keys at the same moment; run this again"
    );
    Ok((rotation, signer.retire_before(&new).await?))
}
