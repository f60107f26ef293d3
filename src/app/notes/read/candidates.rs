//! The notes that a list may have to read, chosen by their summaries.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::app::notes::backends::off_runtime;
use crate::app::notes::brain::Brain;
use crate::domain::notes::search::{NoteIndexFilter, NoteSummary, SortKey, SortOrder};
use crate::ports::Result;

/// Most calls want only the first few of many, so they are not sorted beforehand.
pub struct ListCandidates(BinaryHeap<Reverse<SortKey>>);

impl ListCandidates {
    /// The next ones in order, or `None` if there are no more.
    pub fn take(&mut self, count: usize) -> Option<Vec<SortKey>> {
        let next = std::iter::from_fn(|| self.0.pop()).take(count).map(|Reverse(place)| place);
        Some(Vec::from_iter(next)).filter(|next| !next.is_empty())
    }
}

impl Brain {
    pub(super) async fn candidates(
        &self,
        selection: &NoteIndexFilter,
        sort: SortOrder,
        is_wanted: impl Fn(&NoteSummary, &SortKey) -> bool + Send + 'static,
    ) -> Result<ListCandidates> {
        let summaries = self.summaries.of(&*self.backends.index, selection).await?;
        let place = move |(_, note): (_, Arc<NoteSummary>)| {
            let place = SortKey {
                rank: note.modified.millis() * sort.weight_of_time(),
                path: note.path.clone(),
            };
            is_wanted(&note, &place).then_some(Reverse(place))
        };
        off_runtime(move || ListCandidates(summaries.into_iter().filter_map(place).collect())).await
    }
}
