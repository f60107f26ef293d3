//! The candidates for a query's words, with any word that no note has corrected first.

use std::sync::Arc;

use crate::app::notes::backends::{NOTES_PER_READ, off_runtime};
use crate::app::notes::brain::Brain;
use crate::domain::identity::Caller;
use crate::domain::notes::search::{
    IndexedNoteId, NoteIndexFilter, QueryTerm, UnknownWord, WordCandidates, WordQuery,
};
use crate::ports::Result;

const MAX_CORRECTED_WORDS: usize = 3;
/// The index suggests more than is near, so notes are read by the dozen until some have a correction.
const NOTES_PER_TRY: usize = 12;
const MAX_NOTES: usize = 240;
const MAX_BYTES: usize = 4 << 20;

pub struct WordSearch {
    /// With each term's share, and any corrections.
    pub query: WordQuery,
    /// All the notes that are searched, in ascending order.
    pub members: Arc<[IndexedNoteId]>,
    pub found: WordCandidates,
}

impl Brain {
    pub(super) async fn find_by_words(
        &self,
        caller: &Caller,
        query: WordQuery,
        selection: &NoteIndexFilter,
    ) -> Result<WordSearch> {
        let mut search = self.look_up(query, selection.clone()).await?;
        let WordSearch { query, members, found } = &mut search;
        let nothing_matches = found.notes.is_empty();
        let unknown =
            query.terms.iter_mut().enumerate().filter(|(at, _)| found.unknown.contains(at));
        let unknown =
            unknown.filter_map(|(_, term)| Some((UnknownWord::new(term, nothing_matches)?, term)));
        let mut is_corrected = false;
        for (word, term) in Vec::from_iter(unknown.take(MAX_CORRECTED_WORDS)) {
            let corrected = self.corrected(caller, word, term.clone(), members).await?;
            is_corrected |= corrected.forms != term.forms;
            *term = corrected;
        }
        if is_corrected { self.look_up(search.query, selection.clone()).await } else { Ok(search) }
    }

    /// In one request, so that a note has the same number in all postings.
    async fn look_up(
        &self,
        mut query: WordQuery,
        selection: NoteIndexFilter,
    ) -> Result<WordSearch> {
        let postings =
            self.backends.index.postings([query.tokens(), selection.tokens()].concat()).await?;
        off_runtime(move || {
            let members = selection.members(&postings);
            WordSearch {
                found: query.find_among(&members, &postings),
                query,
                members: members.into(),
            }
        })
        .await
    }

    /// The words come from notes that the caller may see, so no hidden note can suggest one.
    async fn corrected(
        &self,
        caller: &Caller,
        word: UnknownWord,
        mut term: QueryTerm,
        members: &[IndexedNoteId],
    ) -> Result<QueryTerm> {
        let index = &self.backends.index;
        let near = index.having_prefix(word.token_prefixes()).await?.into_iter().rev();
        let near =
            Vec::from_iter(near.filter(|note| members.binary_search(note).is_ok()).take(MAX_NOTES));
        let paths = Vec::from_iter(index.paths(&near).await?.into_iter().map(|(_, path)| path));
        let (word, as_written, mut bytes) = (Arc::new(word), term.forms.clone(), 0);
        for paths in paths.chunks(NOTES_PER_TRY) {
            let mut notes = Vec::new();
            for paths in paths.chunks(NOTES_PER_READ) {
                let found = self.backends.fetch_notes(paths).await?.into_iter();
                notes.extend(found.filter(|note| note.is_visible_to(caller)));
            }
            bytes += notes.iter().map(|note| note.text().map_or(0, str::len)).sum::<usize>();
            let word = word.clone();
            term = off_runtime(move || {
                word.correct(
                    &mut term,
                    notes
                        .iter()
                        .flat_map(|note| [note.path.as_str(), note.text().unwrap_or_default()]),
                );
                term
            })
            .await?;
            if term.forms != as_written || bytes > MAX_BYTES {
                break;
            }
        }
        Ok(term)
    }
}
