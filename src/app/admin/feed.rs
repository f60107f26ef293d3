//! Searching the ledger for a page of the console.

use std::{ops::Range, sync::Arc, time::Duration};

use super::authorized_admin::AuthorizedAdmin;
use super::ledger::{ROWS_PER_READ, WINDOW};
use crate::app::ledger::scan;
use crate::domain::ledger::{EntryFilter, LedgerTerm, NoteRef, ParsedLedgerLine, TERM_BLOCK};
use crate::domain::notes::move_trail;
use crate::domain::primitives::{Invalid, NotePath, Time, key_of};
use crate::ports::Result;
use crate::ports::inbound::{AdminError, FeedQuery, LedgerEntryBatch};
use crate::ports::notes::KnownPaths;

const PAGE_ENTRIES: usize = 40;
const MAX_NOTES: usize = 50;

impl AuthorizedAdmin<'_> {
    pub(super) async fn feed(
        &self,
        query: &FeedQuery,
        before: Option<u64>,
    ) -> Result<LedgerEntryBatch, AdminError> {
        let (ledger, tenant) = (&*self.stores.ledger, self.human.tenant());
        let (size, pruned) = (ledger.size(tenant).await?, ledger.start(tenant).await?);
        let mut feed = LedgerEntryBatch {
            size,
            pruned,
            rest: before.unwrap_or(size).min(size),
            ..LedgerEntryBatch::default()
        };
        let filter = self.filter(query, &mut feed).await?;
        let mut floor = pruned;
        if query.since.is_some() {
            floor = scan::first_from(ledger, tenant, *filter.times.start()).await?;
        }
        if query.until.is_some() {
            let after = filter.times.end().plus(Duration::from_millis(1));
            feed.rest = feed.rest.min(scan::first_from(ledger, tenant, after).await?);
        }

        let (terms, indexed, mut read) = (filter.terms(), self.activity.indexed(tenant).await?, 0);
        while read < WINDOW {
            let Some(span) = self.last_span(terms.as_deref(), indexed, floor..feed.rest).await?
            else {
                return Ok(feed);
            };
            let rows = ledger.rows(tenant, span.start, (span.end - span.start) as u32).await?;
            for row in rows.into_iter().rev().filter(|row| span.contains(&row.index)) {
                match ParsedLedgerLine::read(&row.line) {
                    Some(entry) if !filter.passes(&entry) => {}
                    Some(_) if feed.entries.len() == PAGE_ENTRIES => {
                        return Ok(LedgerEntryBatch {
                            rest: row.index + 1,
                            has_more: true,
                            ..feed
                        });
                    }
                    Some(mut entry) => {
                        // A row has room for only a few names.
                        entry.notes.sort_by_key(|note| !filter.wants(note, entry.time));
                        feed.entries.push(entry);
                        feed.lines.push(row.line);
                    }
                    None => feed.unreadable += 1,
                }
            }
            (feed.rest, read) = (span.start, read + span.end - span.start);
        }
        let has_more = feed.rest > floor;
        Ok(LedgerEntryBatch { is_cut_short: has_more, has_more, ..feed })
    }

    /// `None` if the tenant has no notes, or they cannot be listed.
    pub(super) async fn known_paths(&self) -> Option<Arc<KnownPaths>> {
        self.tenant.settings.note_changes.as_ref()?.known_paths().await.ok()
    }

    /// The last stretch of `within` that could hold an entry with one of the terms.
    async fn last_span(
        &self,
        terms: Option<&[LedgerTerm]>,
        indexed: u64,
        within: Range<u64>,
    ) -> Result<Option<Range<u64>>> {
        let span = match terms {
            Some(terms) if within.end <= indexed => {
                let last = within.end.saturating_sub(1) / TERM_BLOCK;
                let Some(block) =
                    self.activity.last_block(self.human.tenant(), terms, last).await?
                else {
                    return Ok(None);
                };
                block * TERM_BLOCK..(block + 1) * TERM_BLOCK
            }
            _ => within.end.saturating_sub(ROWS_PER_READ)..within.end,
        };
        Ok(Some(span.start.max(within.start)..span.end.min(within.end))
            .filter(|span| !span.is_empty()))
    }

    /// It notes in `feed` what the query's names stand for.
    async fn filter(
        &self,
        query: &FeedQuery,
        feed: &mut LedgerEntryBatch,
    ) -> Result<EntryFilter, AdminError> {
        let FeedQuery { topic, connection, who, tool, since, until, note } = query.clone();
        let (who, now) = (self.who(who.as_deref(), true).await?, self.stores.clock.now());
        feed.is_unknown_person = who.as_ref().is_some_and(|who| !who.names_somebody());
        let times = since.map_or(Time::default(), |it| it.start(now))
            ..=until.map_or(Time::latest(), |it| it.end(now));
        if times.is_empty() {
            return Err(Invalid::new("the first date is after the last").into());
        }
        let mut filter = EntryFilter { topic, connection, who, tool, times, notes: None };
        let Some(text) = note else { return Ok(filter) };

        let mut paths = self.paths_called(&text).await?;
        if paths.is_empty() {
            // It may have been deleted outside Doorward, and the ledger may still name it.
            feed.is_unknown_note = true;
            paths.extend(
                [text.clone(), format!("{text}.md")]
                    .iter()
                    .flat_map(|it| NotePath::of_note_or_attachment(it)),
            );
        }
        let moves = match &self.tenant.settings.note_changes {
            Some(review) => review.moves().await?,
            None => Vec::new(),
        };
        let trail = Vec::from_iter(paths.iter().flat_map(|path| move_trail(path, &moves)));
        feed.notes = trail.iter().map(|(path, _)| path.clone()).collect();
        feed.notes.sort();
        feed.notes.dedup();
        let hashed = |(path, times)| {
            (NoteRef::path_hash(&self.stores.key, self.human.tenant(), &path), times)
        };
        filter.notes = Some(trail.into_iter().map(hashed).collect());
        Ok(filter)
    }

    /// The note with this path, or else those whose paths hold it.
    async fn paths_called(&self, text: &str) -> Result<Vec<NotePath>, Invalid> {
        let (known, wanted) =
            (self.known_paths().await.unwrap_or_default(), key_of(text.trim_matches('/')));
        let mut found =
            Vec::from_iter(known.values().filter(|path| path.key().contains(&wanted)).cloned());
        let is_exact =
            |path: &NotePath| matches!(path.key().strip_prefix(&wanted), Some("" | ".md"));
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        if found.len() > MAX_NOTES {
            return Err(Invalid(format!(
                "that fits {} notes; give more of the path, so that it fits at most {MAX_NOTES}",
                found.len()
            )));
        }
        Ok(found)
    }
}
