use super::authorized_admin::AuthorizedAdmin;
use crate::app::identity::{labels, principal_filter};
use crate::app::ledger::{export, scan};
use crate::domain::identity::Reach;
use crate::domain::ledger::{
    ChartPeriod, ExportFilter, ExportQuery, ParsedLedgerLine, PrincipalFilter,
};
use crate::domain::primitives::{Digest, Invalid};
use crate::ports::inbound::{ActivityOverview, AdminError, ExportPage, LedgerChainStatus};
use crate::ports::store::ConnectionQuery;
use crate::ports::{Result, Unavailable};

pub(super) const ROWS_PER_READ: u64 = 250;
/// How many entries one page of the feed may look at.
pub(super) const WINDOW: u64 = 5000;
const ENTRIES_PER_CHECK: u64 = 5000;

impl AuthorizedAdmin<'_> {
    pub(super) async fn overview(&self, period: ChartPeriod) -> Result<ActivityOverview> {
        let (tenant, now) = (self.human.tenant(), self.stores.clock.now());
        let size = self.stores.ledger.size(tenant).await?;
        let uncounted = size.saturating_sub(self.activity.covered(tenant).await?);
        let counts = self.activity.counts(tenant, period.start(now)).await?;
        let sinks = self.delivery.statuses(Some(tenant)).await?;
        Ok(ActivityOverview { steps: period.steps(&counts, now), uncounted, sinks })
    }

    pub(super) async fn export(
        &self,
        query: &ExportQuery,
        from: u64,
        limit: u32,
    ) -> Result<ExportPage, AdminError> {
        let (stores, tenant) = (self.stores, self.human.tenant());
        let who = self.who(query.principal.as_deref(), false).await?;
        if who.as_ref().is_some_and(|who| !who.names_somebody()) {
            return Err(Invalid::new(
                "`principal` matches no person, connection or principal of this tenant",
            )
            .into());
        }
        let filter = ExportFilter::new(query, who, (&stores.key, tenant), stores.clock.now());
        let size = stores.ledger.size(tenant).await?;
        let from = from.max(stores.ledger.start(tenant).await?);
        let (mut rows, mut next, end) = (Vec::new(), from, size.min(from.saturating_add(WINDOW)));
        while next < end && rows.len() < limit as usize {
            let span = next..end.min(next + ROWS_PER_READ);
            next = span.end;
            rows.extend(
                export::matching(&*stores.ledger, tenant, &filter, span)
                    .await?
                    .map_err(Unavailable::new)?,
            );
        }
        let next = rows.get(limit as usize).map_or(next, |row| row.index);
        rows.truncate(limit as usize);
        let entries = rows.iter().filter_map(|row| ParsedLedgerLine::read(&row.line));
        let labels =
            labels(stores, tenant, entries.flat_map(|it| it.principals()).collect()).await?;
        Ok(ExportPage { rows, next: Some(next).filter(|next| *next < size), labels })
    }

    /// A member sees only the calls of their own connections.
    pub(super) async fn may_see_entry(&self) -> Result<impl Fn(&ParsedLedgerLine) -> bool + use<>> {
        let mut own = None;
        if let Reach::Only(person) = self.reach {
            let found = self
                .stores
                .identity
                .find_connections(self.human.tenant(), &ConnectionQuery::of(person))
                .await?;
            own = Some(Vec::from_iter(found.iter().map(|it| Some(it.connection.id))));
        }
        Ok(move |entry: &ParsedLedgerLine| {
            own.as_ref().is_none_or(|own| own.contains(&entry.connection))
        })
    }

    pub(super) async fn who(
        &self,
        text: Option<&str>,
        is_partial: bool,
    ) -> Result<Option<PrincipalFilter>> {
        let Some(text) = text else { return Ok(None) };
        let operator = self.config.human_token.as_ref().map(|(_, name)| name);
        principal_filter(self.stores, self.human.tenant(), text, is_partial, operator)
            .await
            .map(Some)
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
        let pruned = stores.ledger.start(tenant).await?;
        let end = before.unwrap_or(size).min(size).max(pruned);
        let checked = end.saturating_sub(ENTRIES_PER_CHECK).max(pruned)..end;
        let fault = scan::verify(stores, tenant, checked.clone()).await?.err();
        Ok(LedgerChainStatus { size, last_hash, signed: signed.await, checked, pruned, fault })
    }
}
