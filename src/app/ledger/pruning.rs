//! Pruning one tenant. The entries are checked and archived, then one commit prunes them all, and only
//! then are their rows deleted. So a process may be killed at any point, and the next goes on from there.

use std::{ops::Range, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, ensure};

use super::{pacer::Pacer, scan};
use crate::app::stores::AuthorityStores;
use crate::domain::approvals::{ProposalStage, Workflow};
use crate::domain::ledger::{
    ChainError, ChainVerifier, Event, LaterUse, LedgerRow, ParsedLedgerLine, Retention, StartLine,
    keeps_its_workflow,
};
use crate::domain::primitives::{
    ApprovalId, Principal, SinkName, TenantName, Time, WorkflowId, to_text,
};
use crate::domain::sinks::{SinkLine, cursor_of};
use crate::ports::Result;
use crate::ports::external::LedgerArchive;
use crate::ports::store::{Change, Commit, LeaseProvider, PruningStore, request_and_successors};

const ROWS_PER_STEP: u32 = 512;
/// A process that was killed may hold it for a moment longer.
const LEASE_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Pruner {
    pub stores: AuthorityStores,
    pub store: Arc<dyn PruningStore>,
    pub leases: Arc<dyn LeaseProvider>,
    pub tenant: TenantName,
    pub retention: Retention,
    /// Each with whether it starts at the beginning, and so needs every entry even before it has a cursor.
    pub sinks: Vec<(SinkName, bool)>,
    pub by: Principal,
}

#[derive(Default)]
pub struct PruningReport {
    pub entries: Range<u64>,
    pub archive: Option<String>,
    /// What kept entries that were old enough.
    pub obstacle: Option<String>,
    pub approvals: usize,
    pub workflows: usize,
}

impl Pruner {
    /// Runs for as long as it is polled.
    pub async fn run_retention_loop(self) {
        while let Some(period) = self.retention.period() {
            let tenant = &self.tenant;
            match self.prune(None, None, &|_| {}).await {
                Ok(Some(PruningReport { obstacle: Some(why), .. })) => {
                    tracing::warn!(%tenant, "old entries are not pruned: {why}")
                }
                Ok(_) => {}
                Err(cause) => tracing::warn!(%tenant, "the ledger is not pruned: {cause:#}"),
            }
            tokio::time::sleep(period).await;
        }
    }

    /// `before` takes the place of the ledger's retention. `None` if another process is at it.
    pub async fn prune(
        &self,
        before: Option<Time>,
        archive: Option<Box<dyn LedgerArchive>>,
        progress: &(dyn Fn(u64) + Sync),
    ) -> anyhow::Result<Option<PruningReport>> {
        let Some(_lease) =
            self.leases.acquire(&format!("prune-{}", self.tenant), LEASE_WAIT).await?
        else {
            return Ok(None);
        };
        let (now, mut pacer) = (self.stores.clock.now(), Pacer::new(self.stores.ledger.clone()));
        let before = before.or(self.retention.ledger.map(|span| now.minus(span)));
        let mut report = match before {
            Some(before) => self.prune_entries(before, archive, &mut pacer, progress).await?,
            None => PruningReport::default(),
        };
        self.delete_rows(&mut pacer, progress).await?;
        if let Some(before) = self.retention.workflows.map(|span| now.minus(span)).or(before) {
            report.workflows = self.delete_workflows(before, &mut pacer).await?;
        }
        // An approval stays for as long as any entry does that could have run on it.
        let oldest = scan::entry_at(&*self.stores.ledger, &self.tenant, 0).await?;
        if let Some((before, oldest)) = before.zip(oldest) {
            report.approvals = self.delete_approvals(before.min(oldest.time), &mut pacer).await?;
        }
        Ok(Some(report))
    }

    async fn prune_entries(
        &self,
        before: Time,
        mut archive: Option<Box<dyn LedgerArchive>>,
        pacer: &mut Pacer,
        progress: &(dyn Fn(u64) + Sync),
    ) -> anyhow::Result<PruningReport> {
        let (Self { stores, tenant, .. }, ledger) = (self, &*self.stores.ledger);
        let (start, identity) = (ledger.start(tenant).await?, stores.receipts.identity().await?);
        let (mut end, mut obstacle) =
            self.undelivered(scan::first_from(ledger, tenant, before).await?).await?;
        let head = scan::head_at(ledger, tenant, start).await?.map_err(broken)?;
        let mut add = |line: &[u8]| archive.as_mut().map_or(Ok(()), |archive| archive.add(line));
        add(to_text(&StartLine::new(tenant, &head, identity.rotations.clone())).as_bytes())?;

        let (mut verifier, mut next) = (ChainVerifier::after(head), start);
        while next < end {
            let span = next..end.min(next + u64::from(ROWS_PER_STEP));
            if let Some(open) = ledger.unfinished(tenant, span.clone()).await?.first() {
                (end, obstacle) = (
                    open.index,
                    Some(format!("the call in entry {} has no outcome yet", open.index)),
                );
            }
            let rows = ledger.rows(tenant, next, (span.end.min(end) - next) as u32).await?;
            ensure!(
                !rows.is_empty() || next == end,
                "the ledger was cut at entry {next}; run `doorward ledger verify`"
            );
            // A clock may have been set back, so each entry's own time decides.
            let is_old = |row: &&LedgerRow| {
                ParsedLedgerLine::read(&row.line).is_none_or(|it| it.time < before)
            };
            let old = rows.iter().take_while(is_old).count();
            for row in rows.iter().take(old) {
                verifier.row(row).map_err(broken)?;
                add(&row.line)?;
            }
            next += old as u64;
            end = if old < rows.len() { next } else { end };
            progress(old as u64);
            pacer.rest().await?;
        }
        let mut report =
            PruningReport { entries: start..next, obstacle, ..PruningReport::default() };
        if next == start {
            return Ok(report);
        }
        if let Some(mut archive) = archive {
            let note = stores.receipts.checkpoint_at(tenant, verifier.head().tree_head()).await?;
            ensure!(
                stores.receipts.identity().await?.key == identity.key,
                "the key was rotated meanwhile; run this again"
            );
            archive.add(&SinkLine::checkpoint(tenant, &note).bytes)?;
            // By its start alone, so that it replaces one that a killed process wrote and did not prune.
            let name = format!(
                "{tenant}-{start:012}-{:.8}-{}.jsonl",
                identity.install,
                identity.origin(tenant).epoch
            );
            archive.finish(report.archive.insert(name))?;
        }
        let event = Event::LedgerPruned { by: self.by.clone(), below: next };
        stores.journal.commit(Commit::of(tenant, event).with(Change::Prune(next))).await?;
        Ok(report)
    }

    /// The first entry below `end` that some sink still needs, or else `end`.
    async fn undelivered(&self, end: u64) -> Result<(u64, Option<String>)> {
        let mut first = (end, None);
        for (name, needs_all) in &self.sinks {
            let cursor = self.stores.ledger.cursor(&self.tenant, &cursor_of(name)).await?;
            if let Some(next) = cursor.or(needs_all.then_some(0)).filter(|next| *next < first.0) {
                first = (next, Some(format!("the sink `{name}` has not had entry {next} yet")));
            }
        }
        Ok(first)
    }

    async fn delete_rows(
        &self,
        pacer: &mut Pacer,
        progress: &(dyn Fn(u64) + Sync),
    ) -> anyhow::Result<()> {
        loop {
            let rows = self.store.rows_to_delete(&self.tenant, ROWS_PER_STEP).await?;
            let Some((first, last)) = rows.first().zip(rows.last()) else { return Ok(()) };
            ensure!(
                last.index - first.index + 1 == rows.len() as u64,
                "a pruned row below {} is missing, with its hashes",
                last.index
            );
            let mut kept = Vec::new();
            for row in &rows {
                let is_needed = match row.later_use() {
                    Some(LaterUse::Approval(id)) => {
                        self.stores.approvals.approval(&self.tenant, id).await?.is_some()
                    }
                    other => other.is_some(),
                };
                kept.extend(is_needed.then_some(row.index));
            }
            self.store
                .delete_rows(&self.tenant, &rows, &kept)
                .await
                .context("cannot delete the pruned rows")?;
            progress(rows.len() as u64);
            pacer.rest().await?;
        }
    }

    async fn delete_workflows(&self, before: Time, pacer: &mut Pacer) -> Result<usize> {
        let (mut below, mut deleted) = (WorkflowId::new(before, [0; 10]), 0);
        loop {
            let page = self.store.workflows_below(&self.tenant, below).await?;
            let Some(last) = page.last() else { return Ok(deleted) };
            below = last.id;
            for workflow in &page {
                if !self.is_in_use(workflow, before).await? {
                    self.store.delete_workflow(&self.tenant, workflow).await?;
                    deleted += 1;
                }
            }
            pacer.rest().await?;
        }
    }

    async fn is_in_use(&self, workflow: &Workflow, since: Time) -> Result<bool> {
        let (approvals, tenant) = (&self.stores.approvals, &self.tenant);
        for id in &workflow.proposals {
            let stage = approvals.proposal(tenant, *id).await?.map(|it| it.stage);
            let requests = match stage {
                Some(ProposalStage::Held(request)) => {
                    request_and_successors(&**approvals, tenant, request).await?
                }
                _ => Vec::new(),
            };
            if keeps_its_workflow(*id, stage.as_ref(), &requests, since) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn delete_approvals(&self, before: Time, pacer: &mut Pacer) -> Result<usize> {
        let (mut below, mut deleted) = (ApprovalId::new(before, [0; 10]), 0);
        loop {
            let page = self.store.approvals_below(&self.tenant, below).await?;
            let Some(last) = page.last() else { return Ok(deleted) };
            below = last.id;
            let mut ids = Vec::new();
            for request in page.iter().filter(|request| request.ended_before(before)) {
                // A workflow's report tells of it for as long as the workflow is kept.
                let proposal = match request.proposal {
                    Some(id) => self.stores.approvals.proposal(&self.tenant, id).await?,
                    None => None,
                };
                ids.extend(proposal.is_none().then_some(request.id));
            }
            if !ids.is_empty() {
                self.store.delete_approvals(&self.tenant, &ids).await?;
            }
            deleted += ids.len();
            pacer.rest().await?;
        }
    }
}

/// Pruning must not destroy the evidence.
fn broken(fault: ChainError) -> anyhow::Error {
    anyhow!("nothing was pruned, as {fault}; run `doorward ledger verify`")
}
