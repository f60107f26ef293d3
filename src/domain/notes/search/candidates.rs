//! Which notes are worth reading for a query's words, going by the index alone.

use super::index_filter::{IndexedNoteId, Postings};
use super::index_token::{IndexToken, TermWeight};
use super::query::{QueryTerm, WordQuery};

pub struct WordCandidates {
    /// Best first, and among equals the latest indexed.
    pub notes: Vec<IndexedNoteId>,
    /// Those of them that have every term, and so may have the query exactly.
    pub with_every_term: Vec<IndexedNoteId>,
    /// The places in the query of the terms that none of the notes has.
    pub unknown: Vec<usize>,
}

impl WordQuery {
    /// Those whose postings [`Self::find_among`] needs.
    pub fn tokens(&self) -> Vec<IndexToken> {
        self.terms.iter().flat_map(QueryTerm::tokens).map(|(token, _)| token).collect()
    }

    /// Also sets each term's share, by its rarity among `members`, which are in ascending order. The
    /// database's own ranking counts every note, and would let hidden notes show in the order of visible ones.
    pub fn find_among(&mut self, members: &[IndexedNoteId], postings: &Postings) -> WordCandidates {
        let (mut scores, mut unknown) = (vec![(0_f32, 0); members.len()], Vec::new());
        for (at, term) in self.terms.iter_mut().enumerate() {
            let mut matches = Vec::new();
            for (token, weight) in term.tokens() {
                let places = postings
                    .get(&token)
                    .into_iter()
                    .flatten()
                    .filter_map(|note| members.binary_search(note).ok());
                matches.extend(places.map(|place| (place, weight)));
            }
            if term.forms.len() > 1 {
                matches.sort_unstable_by(|one, other| other.cmp(one));
                matches.dedup_by_key(|(place, _)| *place);
            }
            let (all, matching) = (members.len() as f32, matches.len() as f32);
            term.share = (1.0 + (all - matching + 0.5) / (matching + 0.5)).ln();
            unknown.extend(matches.is_empty().then_some(at));
            for (place, weight) in matches {
                if let Some((score, terms)) = scores.get_mut(place) {
                    *terms += 1;
                    *score += term.share * term.certainty * weight.estimate();
                }
            }
        }
        let total: f32 = self.terms.iter().map(|term| term.share).sum();
        self.terms.iter_mut().for_each(|term| term.share /= total);
        let mut ranked =
            Vec::from_iter(members.iter().zip(scores).rev().filter(|(_, (_, terms))| *terms > 0));
        // Most scores are equal, and a stable sort is quick to pass over those.
        ranked.sort_by(|(_, (one, _)), (_, (other, _))| other.total_cmp(one));
        let having = |least| {
            ranked
                .iter()
                .filter(move |(_, (_, terms))| *terms >= least)
                .map(|(note, _)| **note)
                .collect()
        };
        WordCandidates { notes: having(1), with_every_term: having(self.terms.len()), unknown }
    }
}

impl QueryTerm {
    fn tokens(&self) -> impl Iterator<Item = (IndexToken, TermWeight)> {
        self.forms
            .iter()
            .flat_map(|form| TermWeight::ALL.map(|weight| (IndexToken::term(form, weight), weight)))
    }
}
