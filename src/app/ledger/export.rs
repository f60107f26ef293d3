use std::ops::Range;

use crate::domain::ledger::{ChainError, ExportFilter, LedgerRow, ParsedLedgerLine};
use crate::domain::primitives::TenantName;
use crate::ports::Result;
use crate::ports::store::LedgerReader;

/// The entries in this span that pass. The inner error names one that cannot be read.
pub async fn matching(
    ledger: &dyn LedgerReader,
    tenant: &TenantName,
    filter: &ExportFilter,
    span: Range<u64>,
) -> Result<Result<Vec<LedgerRow>, ChainError>> {
    let mut rows =
        ledger.rows(tenant, span.start, span.end.saturating_sub(span.start) as u32).await?;
    rows.retain(|row| span.contains(&row.index));
    // An intent stands for its notes only until its outcome names them.
    if filter.wants_a_note() {
        let open = ledger.unfinished(tenant, span).await?;
        rows.retain(|row| {
            row.key.part != "call.allowed"
                || open.iter().any(|it| it.index == row.index)
                || ParsedLedgerLine::read(&row.line).is_some_and(|it| filter.takes_tool_of(&it))
        });
    }
    Ok(rows
        .into_iter()
        .filter_map(|row| filter.passes(&row).map(|passes| passes.then_some(row)).transpose())
        .collect())
}
