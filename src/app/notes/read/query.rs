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
use crate::domain::notes::parse::ParsedNote;
use crate::domain::notes::search::{
    IndexedNoteId, MeaningMatch, NoteIndexFilter, PropertyFilter, SearchHit, SearchMode, Vector,
    WordQuery, meaning_candidates,
};
use crate::domain::notes::vault::ExcludedFiles;
use crate::domain::primitives::{Folder, Invalid, NotePath};
use crate::ports::Result;
use crate::ports::notes::StoredNote;

const DEFAULT_LIMIT: usize = 10;
/// How many notes are scored beyond those that will be shown, unless they are over so many bytes in all.
const SPARE_CANDIDATES: usize = 40;
const SPARE_BYTES: usize = 4 << 20;
/// If none of those has the query exactly, so many more that have all of its words are looked through.
const EXACT_CANDIDATES: usize = 200;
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
    #[serde(default, rename = "where")]
    filter: PropertyFilter,
}

struct NoteSearch {
    caller: Arc<Caller>,
    words: WordQuery,
    vector: Option<Vector>,
    mode: SearchMode,
    selection: NoteIndexFilter,
    filter: PropertyFilter,
    excluded: ExcludedFiles,
    limit: usize,
}

#[derive(Default)]
struct SearchResults {
    hits: Vec<SearchHit>,
    pending: usize,
    /// Of the visible notes that were read.
    bytes: usize,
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
        if !has_text && asked.tags.is_empty() && !asked.filter.is_empty() {
            return Err(Invalid::new(
                "the query has no words; to go by `where` alone, use brain_list",
            )
            .into());
        }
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
            excluded: self.backends.settings().await?.excluded_below(&asked.folder),
            filter: asked.filter,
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
        let mut selection = search.selection.clone();
        if !search.filter.is_empty() {
            let (all, filter) =
                (self.summaries.of(&**index, &selection).await?, search.filter.clone());
            let fitting =
                all.into_iter().filter(move |(_, note)| filter.may_admit(|key| note.values(key)));
            selection =
                selection.among(off_runtime(|| fitting.map(|(note, _)| note).collect()).await?);
        }
        let WordSearch { query: words, members, found } =
            self.find_by_words(&search.caller, search.words.clone(), &selection).await?;
        let (matches, pending) = self.find_by_meaning(search.vector.clone(), &members).await?;
        let (by_words, with_every_term) = if search.mode == SearchMode::Meaning {
            Default::default()
        } else {
            (found.notes, found.with_every_term)
        };
        let (words, mut candidates) =
            (Arc::new(words), in_turn(by_words, meaning_candidates(&matches)));
        let meaning = |note| {
            matches
                .get(matches.binary_search_by_key(&note, |(note, _)| *note).ok()?)
                .map(|(_, it)| *it)
        };

        let (mut found, mut tried) =
            (SearchResults { pending, ..SearchResults::default() }, HashSet::new());
        while found.hits.len() < search.limit {
            let numbers = Vec::from_iter(candidates.by_ref().take(search.limit + SPARE_CANDIDATES));
            let paths = index.paths(&numbers).await?;
            found.was_overtaken |= paths.len() < numbers.len();
            if numbers.is_empty() || found.was_overtaken && may_give_up {
                break;
            }
            tried.extend(numbers);
            let notes = paths.into_iter().map(|(note, path)| (path, meaning(note))).collect();
            self.add_hits(search, &words, notes, false, &mut found).await?;
        }
        let further = Vec::from_iter(
            with_every_term.into_iter().filter(|note| !tried.contains(note)).take(EXACT_CANDIDATES),
        );
        if !further.is_empty() && !found.hits.iter().any(SearchHit::is_exact) {
            let notes = index
                .paths(&further)
                .await?
                .into_iter()
                .map(|(note, path)| (path, meaning(note)))
                .collect();
            self.add_hits(search, &words, notes, true, &mut found).await?;
        }
        SearchHit::rank(&mut found.hits, &words, search.mode);
        Ok(found)
    }

    async fn add_hits(
        &self,
        search: &NoteSearch,
        words: &Arc<WordQuery>,
        mut notes: Vec<(NotePath, Option<MeaningMatch>)>,
        only_exact: bool,
        found: &mut SearchResults,
    ) -> Result<()> {
        notes.retain(|(path, _)| !search.excluded.contains(path));
        for notes in notes.chunks(NOTES_PER_READ) {
            if found.bytes >= SPARE_BYTES && (only_exact || found.hits.len() >= search.limit) {
                break;
            }
            let (paths, meanings): (Vec<_>, Vec<_>) = notes.iter().cloned().unzip();
            let (stored, policy) = self.backends.read(&paths).await?;
            let (caller, words, mode) = (search.caller.clone(), words.clone(), search.mode);
            let filter = search.filter.clone();
            let judge = move |((path, stored), meaning): ((_, Option<StoredNote>), _)| {
                let note = Some(policy.classify(path, stored?.content))
                    .filter(|it| it.is_visible_to(&caller))?;
                let text = note.text().unwrap_or_default();
                let is_wanted = (!only_exact || words.is_exactly_in(text))
                    && (filter.is_empty() || filter.admits(&ParsedNote::new(&note.path, text)));
                Some((
                    text.len(),
                    is_wanted.then(|| SearchHit::of(&note, &words, meaning, mode)).flatten(),
                ))
            };
            for (bytes, hit) in off_runtime(move || {
                Vec::from_iter(paths.into_iter().zip(stored).zip(meanings).filter_map(judge))
            })
            .await?
            {
                found.bytes += bytes;
                found.hits.extend(hit);
            }
        }
        Ok(())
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
