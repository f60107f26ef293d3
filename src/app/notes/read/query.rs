//! Searching. The index ranks the notes, and each hit is then read from the store and judged anew.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::reading::NoteReading;
use crate::app::notes::backends::{NOTES_PER_READ, off_runtime};
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::identity::Caller;
use crate::domain::notes::parse::ParsedNote;
use crate::domain::notes::search::{
    IndexedNoteId, NoteIndexFilter, excerpt, rank, search_terms, term_tokens,
};
use crate::domain::notes::{Note, ShownNote};
use crate::domain::primitives::{Folder, Invalid, NotePath};
use crate::ports::Result;

const DEFAULT_LIMIT: usize = 10;
const PATHS_PER_LOOKUP: usize = 16;
const ATTEMPTS: usize = 4;
const NOT_INDEXED_YET: &str =
    "nothing was found, but the notes are not all indexed yet; try again in a minute";

#[derive(Deserialize)]
pub struct QueryArguments {
    query: String,
    limit: Option<usize>,
    #[serde(default)]
    folder: Folder,
    #[serde(default)]
    tags: Vec<String>,
}

struct NoteSearch {
    caller: Arc<Caller>,
    terms: Vec<String>,
    selection: NoteIndexFilter,
    limit: usize,
}

#[derive(Serialize)]
struct SearchHit {
    path: NotePath,
    title: String,
    excerpt: String,
    #[serde(skip)]
    shown: ShownNote,
}

#[derive(Default)]
struct SearchResults {
    hits: Vec<SearchHit>,
    /// A note was indexed anew during the search, so the number that it ranked under led nowhere.
    was_overtaken: bool,
}

impl Brain {
    pub async fn query(
        &self,
        caller: &Arc<Caller>,
        query: QueryArguments,
    ) -> Result<NoteReading, BrainError> {
        let search = Arc::new(NoteSearch {
            caller: caller.clone(),
            terms: search_terms(&query.query, &query.tags),
            selection: NoteIndexFilter::visible_to(caller).below(&query.folder).tagged(&query.tags),
            limit: query.limit.unwrap_or(DEFAULT_LIMIT),
        });
        let is_caught_up = self.indexer.caught_up().await;
        let mut found = SearchResults::default();
        for _ in 0..ATTEMPTS {
            found = self.find(&search).await?;
            if !found.was_overtaken {
                break;
            }
        }
        if found.hits.is_empty() && !is_caught_up {
            return Err(Invalid::new(NOT_INDEXED_YET).into());
        }
        let result = json!({ "results": found.hits });
        Ok(NoteReading { result, shown: found.hits.into_iter().map(|hit| hit.shown).collect() })
    }

    async fn find(&self, search: &Arc<NoteSearch>) -> Result<SearchResults> {
        let mut found = SearchResults::default();
        let ranked = self.ranked(search.clone()).await?;
        for numbers in ranked.chunks(PATHS_PER_LOOKUP) {
            let mut paths = self.backends.index.paths(numbers).await?;
            found.was_overtaken |= paths.len() < numbers.len();
            while !paths.is_empty() && found.hits.len() < search.limit {
                let wanted = (search.limit - found.hits.len()).min(NOTES_PER_READ).min(paths.len());
                found
                    .hits
                    .extend(self.visible(search.clone(), paths.drain(..wanted).collect()).await?);
            }
            if found.hits.len() == search.limit {
                break;
            }
        }
        Ok(found)
    }

    async fn ranked(&self, search: Arc<NoteSearch>) -> Result<Vec<IndexedNoteId>> {
        let tokens = term_tokens(&search.terms).chain(search.selection.tokens()).collect();
        let postings = self.backends.index.postings(tokens).await?;
        off_runtime(move || rank(&search.terms, &search.selection, &postings)).await
    }

    async fn visible(
        &self,
        search: Arc<NoteSearch>,
        paths: Vec<NotePath>,
    ) -> Result<Vec<SearchHit>> {
        let (stored, policy) = self.backends.read(&paths).await?;
        off_runtime(move || {
            let notes = paths.into_iter().zip(stored);
            notes
                .filter_map(|(path, stored)| Some(policy.classify(path, stored?.content)))
                .filter(|note| note.is_visible_to(&search.caller))
                .map(|note| SearchHit::of(note, &search.terms))
                .collect()
        })
        .await
    }
}

impl SearchHit {
    fn of(note: Note, terms: &[String]) -> Self {
        let document = ParsedNote::new(&note.path, note.text().unwrap_or_default());
        let (title, excerpt) = (document.title(), excerpt(document.body(), terms));
        Self { shown: ShownNote::of(&note), path: note.path, title, excerpt }
    }
}
