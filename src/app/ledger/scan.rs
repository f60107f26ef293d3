//! Reading a tenant's ledger from end to end.

use std::{ops::Range, pin::pin};

use futures_util::{Stream, TryStreamExt, stream};
use tokio::task::coop::consume_budget;

use crate::app::stores::Stores;
use crate::domain::ledger::{ChainError, ChainVerifier, LedgerHead, LedgerRow};
use crate::domain::primitives::TenantName;
use crate::ports::store::LedgerReader;
use crate::ports::{Result, Unavailable};

const PAGE_ROWS: u64 = 2000;

/// The rows in `span`, a page at a time. Entries written meanwhile are left for the next reading.
pub fn rows<'a>(
    ledger: &'a dyn LedgerReader,
    tenant: &'a TenantName,
    span: Range<u64>,
) -> impl Stream<Item = Result<LedgerRow>> + 'a {
    let pages = stream::try_unfold(span.start, move |from: u64| async move {
        let limit = u32::try_from(span.end.saturating_sub(from).min(PAGE_ROWS)).unwrap_or_default();
        let page = ledger.rows(tenant, from, limit).await?;
        let next = page.last().map(|row| row.index + 1);
        Ok::<_, Unavailable>(next.map(|next| (stream::iter(page.into_iter().map(Ok)), next)))
    });
    pages.try_flatten()
}

/// Checks the entries in `span` against each other, and against the hashes stored before them.
pub async fn verify(
    stores: &Stores,
    tenant: &TenantName,
    span: Range<u64>,
) -> Result<Result<(), ChainError>> {
    let peaks = stores.ledger.hashes(tenant, &LedgerHead::peak_rows(span.start)).await?;
    let Some(head) = LedgerHead::restore(span.start, &peaks) else {
        return Ok(Err(ChainError::HashesDiffer(span.start.saturating_sub(1))));
    };
    let mut verifier = ChainVerifier::after(head);
    let mut rows = pin!(rows(&*stores.ledger, tenant, span));
    while let Some(row) = rows.try_next().await? {
        if let Err(fault) = verifier.row(&row) {
            return Ok(Err(fault));
        }
        consume_budget().await;
    }
    Ok(Ok(()))
}
