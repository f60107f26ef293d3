//! Commits one tenant's batches: on the head that it remembers when it can, and under the tenant's
//! lock when it must.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use metrics::histogram;

use super::append::{LedgerAppend, TailRow};
use super::group_commit::GroupCommit;
use super::{batched_uses, changes, wal_eraser::WalEraser};
use crate::adapters::sql::engine::{Query, SqlError, SqlPool, SqlSession};
use crate::adapters::sql::stores::ledger_reader;
use crate::domain::access::AuthorityVersion;
use crate::domain::ledger::LedgerHead;
use crate::domain::primitives::TenantName;
use crate::ports::Unavailable;
use crate::ports::external::Clock;
use crate::ports::store::{Change, Commit, CommitError, Conflict};

const TAIL_ROWS: u32 = 256;
/// For this long after another process has written, it is expected to write again.
const SHARED_FOR: Duration = Duration::from_secs(10);

type CommitResults = Vec<Result<(), CommitError>>;

pub struct JournalWriter {
    tenant: TenantName,
    pool: SqlPool,
    appends: GroupCommit,
    clock: Arc<dyn Clock>,
    eraser: Arc<WalEraser>,
    /// What this writer last saw committed. Others may have moved on since.
    version: AuthorityVersion,
    head: LedgerHead,
    erased_at: i64,
    others_wrote_at: Option<Instant>,
    is_failing: bool,
}

impl JournalWriter {
    pub fn new(
        tenant: TenantName,
        appends: GroupCommit,
        clock: Arc<dyn Clock>,
        eraser: Arc<WalEraser>,
    ) -> Self {
        let (version, head) = Default::default();
        Self {
            tenant,
            pool: appends.pool.clone(),
            appends,
            clock,
            eraser,
            version,
            head,
            erased_at: 0,
            others_wrote_at: None,
            is_failing: false,
        }
    }

    /// One result for each commit, in order.
    pub async fn write(&mut self, commits: &[Commit]) -> CommitResults {
        let start = Instant::now();
        let written = self.try_write(commits).await;
        let labels = [("tenant", self.tenant.to_string())];
        histogram!("doorward_commit_batch_size", &labels).record(commits.len() as f64);
        histogram!("doorward_commit_duration_seconds", &labels).record(start.elapsed());
        self.report(written.as_ref().err());
        written.unwrap_or_else(|error| vec![Err(error.into()); commits.len()])
    }

    async fn try_write(&mut self, commits: &[Commit]) -> Result<CommitResults, SqlError> {
        if let Some(results) = self.on_cached_head(commits).await? {
            return Ok(results);
        }
        let session = &mut self.pool.session().await?;
        match self.under_lock(session, commits).await {
            Err(SqlError::Duplicate) => session.rollback().await?,
            written => return written,
        }
        // One of them repeats a call's entry. Taken singly, only that one fails.
        let mut results = Vec::new();
        for commit in commits {
            match self.under_lock(session, std::slice::from_ref(commit)).await {
                Ok(one) => results.extend(one),
                Err(SqlError::Duplicate) if session.rollback().await.is_ok() => {
                    results.push(Err(Conflict::AlreadyRecorded.into()));
                }
                Err(error) => {
                    results.resize(commits.len(), Err(Unavailable::from(error).into()));
                    break;
                }
            }
        }
        Ok(results)
    }

    /// `None` if the batch needs the lock.
    async fn on_cached_head(
        &mut self,
        commits: &[Commit],
    ) -> Result<Option<CommitResults>, SqlError> {
        let is_plain = |commit: &Commit| {
            commit.changes.is_empty()
                && !commit.events.is_empty()
                && commit.applies_at(self.version)
        };
        if self.head.size() == 0 || commits.is_empty() || !commits.iter().all(is_plain) {
            return Ok(None);
        }
        let events: Vec<_> = commits.iter().flat_map(|commit| &commit.events).collect();

        let known = (self.version, &self.head);
        let (append, head) = LedgerAppend::new(&self.tenant, known, self.clock.now(), &events);
        let is_shared = self.others_wrote_at.is_some_and(|at| at.elapsed() < SHARED_FOR);
        let appended = if is_shared && self.pool.is_postgres() {
            let tail = append.run_after_others(&self.pool).await;
            tail.map(|tail| {
                self.follow(&tail, events.len());
                !tail.is_empty()
            })
        } else {
            let appended = self.appends.append(append).await;
            if matches!(appended, Ok(true)) {
                self.head = head;
            }
            appended
        };
        match appended {
            Ok(true) => Ok(Some(vec![Ok(()); commits.len()])),
            Ok(false) | Err(SqlError::Duplicate) => Ok(None),
            Err(cause) => Err(cause),
        }
    }

    async fn under_lock(
        &mut self,
        session: &mut SqlSession,
        commits: &[Commit],
    ) -> Result<CommitResults, SqlError> {
        session.begin().await?;
        let found = self.lock(session).await?;
        // An append checks the fence itself, but for the seal that only SQLite can have.
        if !self.pool.is_postgres() || commits.iter().any(|commit| commit.events.is_empty()) {
            self.pool.fence.require_open(session).await?;
        }
        self.reload_head(session).await?;

        let (mut version, mut results, mut events) = (found, Vec::new(), Vec::new());
        let counted = batched_uses::count(session, &self.tenant, found, commits).await?;
        for (commit, is_counted) in commits.iter().zip(counted) {
            let applied = match commit.applies_at(version) {
                true if is_counted => Ok(()),
                true => self.apply(session, &commit.changes).await?,
                false => Err(Conflict::AuthorityChanged),
            };
            if applied.is_ok() {
                version.0 += i64::from(commit.changes.iter().any(Change::alters_authority));
                events.extend(&commit.events);
            }
            results.push(applied.map_err(CommitError::from));
        }
        let known = (found, &self.head);
        let (append, head) = LedgerAppend::new(&self.tenant, known, self.clock.now(), &events);
        if !append.run(session).await? {
            // Under the lock, only a fence or a changed last entry refuses an append.
            session.rollback().await?;
            session.begin().await?;
            self.pool.fence.require_open(session).await?;
            return Err(self.pool.fence.record_rollback(session).await);
        }
        if version != found {
            let query = Query::new("UPDATE tenants SET authority_version = $2 WHERE name = $1");
            session.execute(query.bind(&self.tenant).bind(version.0)).await?;
        }
        session.commit().await?;
        (self.version, self.head) = (version, head);
        if commits.iter().flat_map(|commit| &commit.changes).any(Change::erases) {
            self.eraser.erase(session).await;
        }
        Ok(results)
    }

    async fn lock(&mut self, session: &mut SqlSession) -> Result<AuthorityVersion, SqlError> {
        loop {
            let query = Query::either(
                "SELECT authority_version, erased_at FROM tenants WHERE name = $1",
                "SELECT authority_version, erased_at FROM tenants WHERE name = $1 FOR NO KEY UPDATE",
            );
            if let Some((version, erased_at)) = session.first(query.bind(&self.tenant)).await? {
                if erased_at > self.erased_at {
                    (self.erased_at, self.head) = (erased_at, LedgerHead::default());
                }
                return Ok(AuthorityVersion(version));
            }
            let create = "INSERT INTO tenants (name, authority_version) VALUES ($1, 0) ON CONFLICT DO NOTHING";
            session.execute(Query::new(create).bind(&self.tenant)).await?;
        }
    }

    /// In one statement, since other writers wait meanwhile. False if too much has happened for that.
    async fn follow_tail(&mut self, session: &mut SqlSession) -> Result<bool, SqlError> {
        let Some(last_seen) = self.head.size().checked_sub(1) else { return Ok(false) };
        let query = Query::new(
            "SELECT idx, hashes FROM ledger WHERE tenant = $1 AND idx >= $2 ORDER BY idx LIMIT $3",
        );
        let tail = session.all(query.bind(&self.tenant).bind(last_seen).bind(TAIL_ROWS)).await?;
        Ok(tail.len() < TAIL_ROWS as usize && self.follow(&tail, 0))
    }

    /// Moves the head on over `tail`, of whose rows `own` are this writer's. False unless they start
    /// with its last entry, and have no gap.
    fn follow(&mut self, tail: &[TailRow], own: usize) -> bool {
        let Some(((first, hashes), added)) = tail.split_first() else { return false };
        let is_whole = first.unsigned_abs() + 1 == self.head.size()
            && hashes.starts_with(&self.head.last_hash().0)
            && added.iter().zip(first + 1..).all(|((index, _), due)| *index == due);
        let head = self.head.followed_by(added.iter().map(|(_, hashes)| hashes.as_slice()));
        let Some(head) = head.filter(|_| is_whole) else { return false };
        if added.len() > own {
            self.others_wrote_at = Some(Instant::now());
        }
        self.head = head;
        true
    }

    async fn reload_head(&mut self, session: &mut SqlSession) -> Result<(), SqlError> {
        if self.follow_tail(session).await? {
            return Ok(());
        }
        self.pool.fence.require_open(session).await?;
        let size = ledger_reader::size(session, &self.tenant).await?;
        if size != self.head.size() {
            // What others added must follow the last entry that this writer saw.
            let last_seen = self.head.size().checked_sub(1);
            self.others_wrote_at = last_seen.map(|_| Instant::now());
            let rows: Vec<_> = LedgerHead::peak_rows(size).into_iter().chain(last_seen).collect();
            let mut peaks = ledger_reader::hashes(session, &self.tenant, &rows).await?;
            let found = last_seen.and_then(|_| peaks.pop());
            if found.is_some_and(|hashes| !hashes.starts_with(&self.head.last_hash().0)) {
                return Err(self.pool.fence.record_rollback(session).await);
            }
            self.head = LedgerHead::restore(size, &peaks).ok_or_else(|| {
                let tenant = &self.tenant;
                Unavailable(format!(
                    "the ledger of `{tenant}` has a gap; run `doorward ledger verify`"
                ))
            })?;
        }
        Ok(())
    }

    /// After a conflict, nothing is changed.
    async fn apply(
        &self,
        session: &mut SqlSession,
        changes: &[Change],
    ) -> Result<Result<(), Conflict>, SqlError> {
        if changes.is_empty() {
            return Ok(Ok(()));
        }
        session.execute(Query::new("SAVEPOINT item")).await?;
        let mut applied = Ok(());
        for change in changes {
            match changes::apply(session, &self.tenant, change).await {
                Ok(()) => continue,
                Err(CommitError::Conflict(conflict)) => applied = Err(conflict),
                Err(CommitError::Unavailable(cause)) => return Err(cause.into()),
            }
            session.execute(Query::new("ROLLBACK TO item")).await?;
            break;
        }
        session.execute(Query::new("RELEASE item")).await?;
        Ok(applied)
    }

    /// An outage is two log lines, however many calls it turns away.
    fn report(&mut self, failure: Option<&SqlError>) {
        match (std::mem::replace(&mut self.is_failing, failure.is_some()), failure) {
            (false, Some(cause)) => {
                tracing::error!(tenant = %self.tenant, %cause, "the ledger cannot be written");
            }
            (true, None) => {
                tracing::info!(tenant = %self.tenant, "the ledger can be written again")
            }
            _ => {}
        }
    }
}
