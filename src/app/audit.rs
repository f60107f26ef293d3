//! Reading a tenant's ledger from end to end.

use futures_util::{Stream, TryStreamExt, stream};

use crate::{
    domain::{ledger::head::Row, name::TenantName},
    ports::{Unavailable, ledger::LedgerReads},
};

const PAGE_ROWS: u64 = 2000;

/// The rows below `size`, a page at a time. Entries written meanwhile are left for the next reading.
pub fn rows<'a>(
    ledger: &'a dyn LedgerReads,
    tenant: &'a TenantName,
    size: u64,
) -> impl Stream<Item = Result<Row, Unavailable>> + 'a {
    let pages = stream::try_unfold(0, move |from: u64| async move {
        let limit = u32::try_from(size.saturating_sub(from).min(PAGE_ROWS)).unwrap_or_default();
        let page = ledger.rows(tenant, from, limit).await?;
        let next = page.last().map(|row| row.index + 1);
        Ok::<_, Unavailable>(next.map(|next| (stream::iter(page.into_iter().map(Ok)), next)))
    });
    pages.try_flatten()
}
