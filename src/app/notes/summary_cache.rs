//! The index's summaries of the notes, in memory from their first use on.

use std::{collections::HashMap, sync::Arc};

use tokio::sync::Mutex;

use super::backends::off_runtime;
use crate::domain::notes::search::{IndexedNoteId, NoteIndexFilter, NoteSummary};
use crate::ports::notes::NoteIndex;
use crate::ports::{Result, Unavailable};

const NOTES_PER_LOAD: u32 = 2000;
const ATTEMPTS: usize = 8;

#[derive(Default)]
pub struct SummaryCache(Mutex<LoadedSummaries>);

#[derive(Default)]
struct LoadedSummaries {
    /// A note that is indexed anew has a new number, and its old one is no longer asked for.
    by_number: HashMap<IndexedNoteId, Arc<NoteSummary>>,
    last: IndexedNoteId,
    /// With more entries than this, most are old, and all are loaded afresh.
    limit: usize,
}

impl SummaryCache {
    /// In ascending order of their numbers.
    pub async fn of(
        &self,
        index: &dyn NoteIndex,
        selection: &NoteIndexFilter,
    ) -> Result<Vec<(IndexedNoteId, Arc<NoteSummary>)>> {
        for _ in 0..ATTEMPTS {
            self.0.lock().await.catch_up(index).await?;
            let (postings, selection) =
                (index.postings(selection.tokens()).await?, selection.clone());
            let members = off_runtime(move || selection.members(&postings)).await?;
            let mut loaded = self.0.lock().await;
            loaded.catch_up(index).await?;
            // One is missing only if it was indexed twice in this very moment.
            let found =
                members.into_iter().map(|note| Some((note, loaded.by_number.get(&note)?.clone())));
            if let Some(all) = found.collect() {
                return Ok(all);
            }
        }
        Err(Unavailable::new("the index kept changing"))
    }
}

impl LoadedSummaries {
    async fn catch_up(&mut self, index: &dyn NoteIndex) -> Result<()> {
        if self.limit > 0 && self.by_number.len() > self.limit {
            *self = Self::default();
        }
        loop {
            let page = index.summaries(self.last, NOTES_PER_LOAD).await?;
            let is_last = page.len() < NOTES_PER_LOAD as usize;
            self.last = page.last().map_or(self.last, |(note, _)| *note);
            self.by_number
                .extend(page.into_iter().map(|(note, summary)| (note, Arc::new(summary))));
            if is_last {
                break;
            }
        }
        if self.limit == 0 {
            self.limit = 2 * self.by_number.len() + NOTES_PER_LOAD as usize;
        }
        Ok(())
    }
}
