//! Reading a tenant's ledger from end to end.

use std::{ops::Range, pin::pin};

use futures_util::{Stream, TryStreamExt, stream};
use tokio::task::coop::consume_budget;

use crate::app::stores::Stores;
use crate::domain::ledger::{ChainError, ChainVerifier, LedgerHead, LedgerRow, ParsedLedgerLine};
use crate::domain::primitives::{TenantName, Time};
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
    let mut verifier = match head_at(&*stores.ledger, tenant, span.start).await? {
        Ok(head) => ChainVerifier::after(head),
        Err(fault) => return Ok(Err(fault)),
    };
    let mut rows = pin!(rows(&*stores.ledger, tenant, span));
    while let Some(row) = rows.try_next().await? {
        if let Err(fault) = verifier.row(&row) {
            return Ok(Err(fault));
        }
        consume_budget().await;
    }
    Ok(Ok(()))
}

/// The head after the first `size` entries, from their stored hashes.
pub async fn head_at(
    ledger: &dyn LedgerReader,
    tenant: &TenantName,
    size: u64,
) -> Result<Result<LedgerHead, ChainError>> {
    let peaks = ledger.hashes(tenant, &LedgerHead::peak_rows(size)).await?;
    Ok(LedgerHead::restore(size, &peaks).ok_or(ChainError::HashesDiffer(size.saturating_sub(1))))
}

/// The first entry from this index on that is not pruned, unless it is damaged.
pub async fn entry_at(
    ledger: &dyn LedgerReader,
    tenant: &TenantName,
    index: u64,
) -> Result<Option<ParsedLedgerLine>> {
    Ok(ledger
        .rows(tenant, index, 1)
        .await?
        .first()
        .and_then(|row| ParsedLedgerLine::read(&row.line)))
}

/// The index of the first entry from `time` on, taking times to rise with the index.
pub async fn first_from(ledger: &dyn LedgerReader, tenant: &TenantName, time: Time) -> Result<u64> {
    let (mut low, mut high) = (ledger.start(tenant).await?, ledger.size(tenant).await?);
    while low < high {
        let middle = low.midpoint(high);
        match entry_at(ledger, tenant, middle).await? {
            Some(entry) if entry.time >= time => high = middle,
            _ => low = middle + 1,
        }
    }
    Ok(low)
}
