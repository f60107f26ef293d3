use super::authorized_admin::AuthorizedAdmin;
use crate::app::ledger::scan;
use crate::domain::ledger::{ChartPeriod, EntryFilter, ParsedLedgerLine};
use crate::domain::primitives::Digest;
use crate::ports::Result;
use crate::ports::inbound::{ActivityOverview, LedgerChainStatus, LedgerEntryBatch};

const PAGE_ENTRIES: usize = 40;
const ROWS_PER_READ: u64 = 250;
/// How many entries one page of the feed may look at.
const WINDOW: u64 = 5000;
const ENTRIES_PER_CHECK: u64 = 20_000;

impl AuthorizedAdmin<'_> {
    pub(super) async fn overview(&self, period: ChartPeriod) -> Result<ActivityOverview> {
        let (tenant, now) = (self.human.tenant(), self.stores.clock.now());
        let size = self.stores.ledger.size(tenant).await?;
        let uncounted = size.saturating_sub(self.activity.covered(tenant).await?);
        let counts = self.activity.counts(tenant, period.start(now)).await?;
        let sinks = self.delivery.statuses(Some(tenant)).await?;
        Ok(ActivityOverview { steps: period.steps(&counts, now), uncounted, sinks })
    }

    pub(super) async fn feed(
        &self,
        filter: &EntryFilter,
        before: Option<u64>,
    ) -> Result<LedgerEntryBatch> {
        let (ledger, tenant) = (&self.stores.ledger, self.human.tenant());
        let size = ledger.size(tenant).await?;
        let mut feed = LedgerEntryBatch {
            size,
            rest: before.unwrap_or(size).min(size),
            ..LedgerEntryBatch::default()
        };
        let floor = feed.rest.saturating_sub(WINDOW);
        while feed.rest > floor {
            let from = feed.rest.saturating_sub(ROWS_PER_READ).max(floor);
            for row in ledger.rows(tenant, from, (feed.rest - from) as u32).await?.iter().rev() {
                match ParsedLedgerLine::read(&row.line) {
                    Some(entry) if !filter.passes(&entry) => {}
                    Some(_) if feed.entries.len() == PAGE_ENTRIES => {
                        return Ok(LedgerEntryBatch { rest: row.index + 1, ..feed });
                    }
                    Some(entry) => feed.entries.push(entry),
                    None => feed.unreadable += 1,
                }
            }
            feed.rest = from;
        }
        Ok(LedgerEntryBatch { is_cut_short: floor > 0, ..feed })
    }

    /// Rereads the last entries below `before`, or else the newest.
    pub(super) async fn chain(&self, before: Option<u64>) -> Result<LedgerChainStatus> {
        let (stores, tenant) = (self.stores, self.human.tenant());
        let size = stores.ledger.size(tenant).await?;
        let last = stores.ledger.rows(tenant, size.saturating_sub(1), 1).await?;
        let last_hash = last.first().and_then(|row| row.hashes.first_chunk()).copied().map(Digest);
        let signed = async {
            Ok((stores.receipts.checkpoint(tenant).await?, stores.receipts.verifier_key().await?))
        };
        let end = before.unwrap_or(size).min(size);
        let checked = end.saturating_sub(ENTRIES_PER_CHECK)..end;
        let fault = scan::verify(stores, tenant, checked.clone()).await?.err();
        Ok(LedgerChainStatus { size, last_hash, signed: signed.await, checked, fault })
    }
}
