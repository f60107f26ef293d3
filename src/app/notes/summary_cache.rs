//! The index's summaries of the notes, in memory from their first use on.

use std::sync::Arc;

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
    /// In ascending order. A note that is indexed anew has a new number, and its old one is no longer asked for.
    by_number: Vec<(IndexedNoteId, Arc<NoteSummary>)>,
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
            let mut all = loaded.by_number.iter();
            let found =
                members.into_iter().map(|wanted| all.find(|(note, _)| *note == wanted).cloned());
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
            let last = self.by_number.last().map_or(0, |(note, _)| *note);
            let page = index.summaries(last, NOTES_PER_LOAD).await?;
            let is_last = page.len() < NOTES_PER_LOAD as usize;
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
