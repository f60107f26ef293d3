//! BM25, over a note with its weighted fields and over its best passage.

use super::index_token::{TermWeight, field_weights};
use super::passage::Passage;
use super::query::WordQuery;
use crate::domain::notes::parse::{ParsedNote, slice};

/// BM25's usual `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.75;
const TYPICAL_PASSAGE_WORDS: f32 = 100.0;

pub struct WordMatch {
    /// For each of the query's terms: its mentions in the body, and what the other fields count as.
    mentions: Vec<(f32, f32)>,
    pub words: f32,
    /// Its place in the note, and its score.
    pub best_passage: (usize, f32),
    /// The share of the query that the note has at all.
    pub coverage: f32,
    pub is_exact: bool,
}

impl WordMatch {
    pub fn of(note: &ParsedNote, query: &WordQuery) -> Self {
        let (fields, mut counter) = (field_weights(note, &note.tags()), query.counter());
        let weights = Vec::from_iter(
            query
                .terms
                .iter()
                .map(|term| term.forms.iter().filter_map(|form| fields.get(form)).max()),
        );
        let mut mentions = Vec::from_iter(
            weights.iter().map(|weight| (0.0, weight.map_or(0.0, |it| it.mentions()))),
        );
        let (mut words, mut best_passage) = (0.0, (0, 0.0));
        for (at, passage) in note.passages().enumerate() {
            let (body, over) = (
                counter.count(slice(note.text, passage.span)),
                counter.count(&passage.headings.join(" ")),
            );
            words += body.words;
            mentions.iter_mut().zip(&body.each).for_each(|((all, _), own)| *all += own);
            // A short passage gets no bonus, or a stray line would beat the paragraph that answers.
            let length = length_factor(body.words / TYPICAL_PASSAGE_WORDS).max(1.0);
            let counts =
                body.each.iter().zip(over.each).zip(&weights).map(|((own, over), weight)| {
                    let title = weight
                        .filter(|it| **it >= TermWeight::Title)
                        .map_or(0.0, |it| it.mentions());
                    own / length + title.max(over.min(1.0) * TermWeight::Heading.mentions())
                });
            let score = score(query, counts);
            if score > best_passage.1 {
                best_passage = (at, score);
            }
        }
        let present =
            query.terms.iter().zip(&mentions).filter(|(_, (body, fields))| body + fields > 0.0);
        let coverage: f32 = present.map(|(term, _)| term.share).sum();
        let is_in = |text| query.is_exactly_in(text);
        let is_exact =
            coverage > 0.0 && (query.is_one_word() || is_in(note.text) || is_in(note.path.stem()));
        if is_exact && !query.is_one_word() {
            let has_it = |it: Passage| {
                query.is_exactly_in(slice(note.text, it.span))
                    || it.headings.last().is_some_and(|it| query.is_exactly_in(it))
            };
            best_passage.0 = note.passages().position(has_it).unwrap_or(best_passage.0);
        }
        Self { mentions, words, best_passage, coverage, is_exact }
    }

    /// From 0 to 1, where 1 would take endless mentions of every term.
    pub fn score(&self, query: &WordQuery, mean_words: f32) -> f32 {
        let length = length_factor(self.words / mean_words.max(1.0));
        let whole = score(query, self.mentions.iter().map(|(body, fields)| body / length + fields));
        whole.midpoint(self.best_passage.1)
    }
}

fn length_factor(relative_length: f32) -> f32 {
    1.0 - LENGTH_EFFECT + LENGTH_EFFECT * relative_length
}

fn score(query: &WordQuery, counts: impl Iterator<Item = f32>) -> f32 {
    query
        .terms
        .iter()
        .zip(counts)
        .map(|(term, count)| term.share * term.certainty * count / (count + SATURATION))
        .sum()
}
