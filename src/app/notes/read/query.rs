//! Searching. The index suggests notes, and each is then read from the store, judged anew and scored.

use std::{collections::HashSet, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::query_by_words::WordSearch;
use super::reading::NoteReading;
use crate::app::notes::backends::{NOTES_PER_READ, off_runtime};
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::search::{
    IndexedNoteId, MeaningMatch, NoteIndexFilter, SearchHit, SearchMode, Vector, WordQuery,
    meaning_candidates,
};
use crate::domain::primitives::{Folder, Invalid, NotePath};
use crate::ports::Result;

const DEFAULT_LIMIT: usize = 10;
/// How many notes are scored beyond those that will be shown, unless they are over so many bytes in all.
const SPARE_CANDIDATES: usize = 40;
const SPARE_BYTES: usize = 4 << 20;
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
    mode: Option<SearchMode>,
}

struct NoteSearch {
    caller: Arc<Caller>,
    words: WordQuery,
    vector: Option<Vector>,
    mode: SearchMode,
    selection: NoteIndexFilter,
    limit: usize,
}

#[derive(Default)]
struct SearchResults {
    hits: Vec<SearchHit>,
    pending: usize,
    /// A note was indexed anew during the search, so the number that it ranked under led nowhere.
    was_overtaken: bool,
}

#[derive(Serialize)]
struct QueryResult {
    results: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pending: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<&'static str>,
}

impl Brain {
    /// `clearance` is the caller's own, before any `up_to`.
    pub async fn query(
        &self,
        caller: &Arc<Caller>,
        clearance: Classification,
        asked: QueryArguments,
    ) -> Result<NoteReading, BrainError> {
        let has_text = asked.query.contains(char::is_alphanumeric);
        let wanted = asked
            .mode
            .or(self.vectors.as_ref().map(|_| SearchMode::Hybrid))
            .filter(|mode| has_text && *mode != SearchMode::Words);
        let (mode, vector, notice) = match wanted {
            None => (SearchMode::Words, None, None),
            Some(mode) => match self.embed_query(&asked.query, clearance).await {
                Ok(vector) => (mode, Some(vector), None),
                Err(why) => (SearchMode::Words, None, Some(why)),
            },
        };
        let search = NoteSearch {
            caller: caller.clone(),
            words: WordQuery::new(&asked.query, &asked.tags),
            vector,
            mode,
            selection: NoteIndexFilter::visible_to(caller).below(&asked.folder).tagged(&asked.tags),
            limit: asked.limit.unwrap_or(DEFAULT_LIMIT),
        };
        let is_caught_up = self.indexer.caught_up().await;
        let mut found = SearchResults::default();
        for attempt in 1..=ATTEMPTS {
            found = self.find(&search, attempt < ATTEMPTS).await?;
            if !found.was_overtaken {
                break;
            }
        }
        if found.hits.is_empty() && !is_caught_up {
            return Err(Invalid::new(NOT_INDEXED_YET).into());
        }
        let unranked =
            if has_text { self.rerank(&asked.query, &mut found.hits).await } else { None };
        found.hits.truncate(search.limit);
        let results = found.hits.iter().filter_map(|SearchHit { note, title, passages, .. }| {
            let it = passages.first()?;
            Some(json!({"path": note.path, "title": title, "section": it.section, "line": it.line, "excerpt": it.excerpt}))
        });
        let pending = self.vectors.is_some().then_some(found.pending);
        let result =
            json!(QueryResult { results: results.collect(), pending, notice: notice.or(unranked) });
        Ok(NoteReading { result, shown: found.hits.into_iter().map(|hit| hit.note).collect() })
    }

    async fn find(&self, search: &NoteSearch, may_give_up: bool) -> Result<SearchResults> {
        let index = &self.backends.index;
        let WordSearch { query: words, members, found } =
            self.find_by_words(&search.caller, search.words.clone(), &search.selection).await?;
        let (matches, pending) = self.find_by_meaning(search.vector.clone(), &members).await?;
        let by_words = if search.mode == SearchMode::Meaning { Vec::new() } else { found.notes };
        let (words, mut candidates) =
            (Arc::new(words), in_turn(by_words, meaning_candidates(&matches)));
        let meaning = |note| {
            matches
                .get(matches.binary_search_by_key(&note, |(note, _)| *note).ok()?)
                .map(|(_, it)| *it)
        };

        let (mut found, mut bytes) = (SearchResults { pending, ..SearchResults::default() }, 0);
        while found.hits.len() < search.limit {
            let numbers = Vec::from_iter(candidates.by_ref().take(search.limit + SPARE_CANDIDATES));
            let paths = index.paths(&numbers).await?;
            found.was_overtaken |= paths.len() < numbers.len();
            if numbers.is_empty() || found.was_overtaken && may_give_up {
                break;
            }
            for notes in paths.chunks(NOTES_PER_READ) {
                if bytes < SPARE_BYTES || found.hits.len() < search.limit {
                    let notes =
                        notes.iter().map(|(note, path)| (path.clone(), meaning(*note))).unzip();
                    let (hits, read) = self.hits_among(search, words.clone(), notes).await?;
                    found.hits.extend(hits);
                    bytes += read;
                }
            }
        }
        SearchHit::rank(&mut found.hits, &words, search.mode);
        Ok(found)
    }

    /// With the bytes of the visible notes among them.
    async fn hits_among(
        &self,
        search: &NoteSearch,
        words: Arc<WordQuery>,
        (paths, meanings): (Vec<NotePath>, Vec<Option<MeaningMatch>>),
    ) -> Result<(Vec<SearchHit>, usize)> {
        let ((stored, policy), caller, mode) =
            (self.backends.read(&paths).await?, search.caller.clone(), search.mode);
        off_runtime(move || {
            let (mut hits, mut bytes) = (Vec::new(), 0);
            for ((path, stored), meaning) in paths.into_iter().zip(stored).zip(meanings) {
                if let Some(note) = stored
                    .map(|it| policy.classify(path, it.content))
                    .filter(|it| it.is_visible_to(&caller))
                {
                    bytes += note.text().map_or(0, str::len);
                    hits.extend(SearchHit::of(&note, &words, meaning, mode));
                }
            }
            (hits, bytes)
        })
        .await
    }
}

/// One from each list in turn, and none twice.
fn in_turn(
    one: Vec<IndexedNoteId>,
    other: Vec<IndexedNoteId>,
) -> impl Iterator<Item = IndexedNoteId> {
    let mut seen = HashSet::new();
    let pairs = (0..one.len().max(other.len()))
        .flat_map(move |at| [one.get(at).copied(), other.get(at).copied()]);
    pairs.flatten().filter(move |note| seen.insert(*note))
}
