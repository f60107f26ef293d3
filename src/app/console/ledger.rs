use super::Desk;
use crate::{
    app::{audit, receipts},
    domain::{
        activity::Period,
        digest::Digest,
        ledger::gist::{FeedFilter, Gist},
    },
    ports::{
        Unavailable,
        console::{Chain, Feed, Overview},
    },
};

const PAGE_ENTRIES: usize = 40;
const ROWS_PER_READ: u64 = 250;
/// How many entries one page of the feed may look at.
const WINDOW: u64 = 5000;
const ENTRIES_PER_CHECK: u64 = 20_000;

impl Desk<'_> {
    pub(super) async fn overview(&self, period: Period) -> Result<Overview, Unavailable> {
        let (tenant, now) = (self.human.tenant(), self.records.clock.now());
        let size = self.records.ledger.size(tenant).await?;
        let uncounted = size.saturating_sub(self.activity.covered(tenant).await?);
        let counts = self.activity.counts(tenant, period.start(now)).await?;
        let sinks = self.delivery.statuses(Some(tenant)).await?;
        Ok(Overview { steps: period.steps(&counts, now), uncounted, sinks })
    }

    pub(super) async fn feed(
        &self,
        filter: &FeedFilter,
        before: Option<u64>,
    ) -> Result<Feed, Unavailable> {
        let (ledger, tenant) = (&self.records.ledger, self.human.tenant());
        let size = ledger.size(tenant).await?;
        let mut feed = Feed { size, rest: before.unwrap_or(size).min(size), ..Feed::default() };
        let floor = feed.rest.saturating_sub(WINDOW);
        while feed.rest > floor {
            let from = feed.rest.saturating_sub(ROWS_PER_READ).max(floor);
            for row in ledger.rows(tenant, from, (feed.rest - from) as u32).await?.iter().rev() {
                match Gist::read(row) {
                    Some(entry) if !filter.passes(&entry) => {}
                    Some(_) if feed.entries.len() == PAGE_ENTRIES => {
                        return Ok(Feed { rest: row.index + 1, ..feed });
                    }
                    Some(entry) => feed.entries.push(entry),
                    None => feed.unreadable += 1,
                }
            }
            feed.rest = from;
        }
        Ok(Feed { is_cut_short: floor > 0, ..feed })
    }

    /// Rereads the last entries below `before`, or else the newest.
    pub(super) async fn chain(&self, before: Option<u64>) -> Result<Chain, Unavailable> {
        let (records, tenant) = (self.records, self.human.tenant());
        let size = records.ledger.size(tenant).await?;
        let last = records.ledger.rows(tenant, size.saturating_sub(1), 1).await?;
        let last_hash = last.first().and_then(|row| row.hashes.first_chunk()).copied().map(Digest);
        let signed = async {
            Ok((
                receipts::checkpoint(records, tenant).await?,
                receipts::verifier_key(records).await?,
            ))
        };
        let end = before.unwrap_or(size).min(size);
        let checked = end.saturating_sub(ENTRIES_PER_CHECK)..end;
        let fault = audit::verify(records, tenant, checked.clone()).await?.err();
        Ok(Chain { size, last_hash, signed: signed.await, checked, fault })
    }
}
