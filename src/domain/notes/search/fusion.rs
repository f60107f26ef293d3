//! The final order of the notes that were read for a search.
//!
//! Ranks would make the best match by words count the same however weak it is, and so drown a strong
//! match by meaning. So each kind of evidence is scored on a scale of its own, and the two are added.

use super::index_filter::IndexedNoteId;
use super::matched_passage::MatchedPassage;
use super::query::{SearchMode, WordQuery};
use super::vector_table::{MeaningMatch, standard_scores};
use super::word_match::WordMatch;
use crate::domain::notes::content::Note;
use crate::domain::notes::parse::ParsedNote;
use crate::domain::notes::shown_note::ShownNote;

/// With this, one mention of every term weighs as much as a meaning that stands out by five deviations.
const WORDS_WEIGHT: f32 = 40.0;

/// A note that a search may show.
pub struct SearchHit {
    pub note: ShownNote,
    pub title: String,
    /// The passage to show comes first. If words and meaning chose differently, the other follows.
    pub passages: Vec<MatchedPassage>,
    words: WordMatch,
    meaning: f32,
    score: f32,
}

impl SearchHit {
    /// `None` if the note, as it is now, matches in no way.
    pub fn of(
        note: &Note,
        query: &WordQuery,
        meaning: Option<MeaningMatch>,
        mode: SearchMode,
    ) -> Option<Self> {
        let parsed = ParsedNote::new(&note.path, note.text().unwrap_or_default());
        let words = WordMatch::of(&parsed, query);
        let by_words =
            (words.coverage > 0.0 && mode != SearchMode::Meaning).then_some(words.best_passage.0);
        let strength = meaning.map_or(0.0, |it| meaning_strength(it.standard_score));
        let mut places =
            [by_words, meaning.map(|it| it.passage).filter(|at| Some(*at) != by_words)];
        if strength > WORDS_WEIGHT * words.best_passage.1 * words.coverage && !words.is_exact {
            places.reverse();
        }
        let passage_at = |at| {
            let passage = MatchedPassage::at(at, &parsed, query)?;
            Some(if by_words == Some(at) && words.best_passage.1 == 0.0 {
                passage.or_property(&parsed, query)
            } else {
                passage
            })
        };
        let passages = Vec::from_iter(places.into_iter().flatten().filter_map(passage_at));
        let hit = Self {
            note: ShownNote::of(note),
            title: parsed.title(),
            passages,
            words,
            meaning: strength,
            score: 0.0,
        };
        (!hit.passages.is_empty()).then_some(hit)
    }

    pub fn is_exact(&self) -> bool {
        self.words.is_exact
    }

    /// Sorts them best first, and keeps the order of equals.
    pub fn rank(hits: &mut [Self], query: &WordQuery, mode: SearchMode) {
        let mean_words = hits.iter().map(|hit| hit.words.words).sum::<f32>() / hits.len() as f32;
        for hit in &mut *hits {
            let words = hit.words.score(query, mean_words);
            hit.words.is_exact &= mode != SearchMode::Meaning;
            hit.score = match mode {
                SearchMode::Words => words,
                SearchMode::Meaning => hit.meaning,
                SearchMode::Hybrid => hit.meaning + WORDS_WEIGHT * words * hit.words.coverage,
            };
        }
        Self::sort(hits);
    }

    /// `scores` are a reranker's, for each passage of each hit. They get an equal say with the ranking so far.
    pub fn rerank(hits: &mut [Self], scores: Vec<f32>) {
        let mut scores = scores.into_iter();
        let best = hits.iter_mut().map(|hit| {
            let own = scores.by_ref().take(hit.passages.len()).enumerate();
            let (at, best) =
                own.max_by(|(_, one), (_, other)| one.total_cmp(other)).unwrap_or_default();
            if !hit.words.is_exact {
                hit.passages.swap(0, at);
            }
            (best, hit.score)
        });
        let (reranked, ranked): (Vec<_>, Vec<_>) = best.unzip();
        for (hit, (one, other)) in
            hits.iter_mut().zip(standard_scores(&reranked).zip(standard_scores(&ranked)))
        {
            hit.score = one + other;
        }
        Self::sort(hits);
    }

    fn sort(hits: &mut [Self]) {
        hits.sort_by(|one, other| {
            other.words.is_exact.cmp(&one.words.is_exact).then(other.score.total_cmp(&one.score))
        });
    }
}

/// The notes that are at least as close as the average one, closest first.
pub fn meaning_candidates(matches: &[(IndexedNoteId, MeaningMatch)]) -> Vec<IndexedNoteId> {
    let mut close = Vec::from_iter(matches.iter().rev().filter(|(_, it)| it.standard_score >= 0.0));
    close.sort_by(|(_, one), (_, other)| other.standard_score.total_cmp(&one.standard_score));
    close.into_iter().map(|(note, _)| *note).collect()
}

/// It grows as the surprise of that score does, in a normal distribution.
fn meaning_strength(standard_score: f32) -> f32 {
    standard_score + standard_score.max(0.0).powi(2) / 2.0
}
