use std::collections::HashMap;

use super::index_token::{IndexToken, TermWeight};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Folder, NotePath};

/// A note's number in the index. A later number means indexed more recently.
pub type IndexedNoteId = i64;

/// For each token asked about, the notes that have it.
pub type Postings = HashMap<IndexToken, Vec<IndexedNoteId>>;

/// The notes that a request is about: those with at least one token from each group.
pub struct NoteIndexFilter(Vec<Vec<IndexToken>>);

impl NoteIndexFilter {
    pub fn visible_to(caller: &Caller) -> Self {
        let committed = Classification::ALL.into_iter().filter(|level| caller.may_hold(*level));
        let committed = Self(vec![committed.map(IndexToken::classified).collect()]);
        match &caller.connection().folders.read {
            folders if folders.is_empty() || folders.iter().any(Folder::is_root) => committed,
            folders => committed.having(folders.iter().map(IndexToken::below).collect()),
        }
    }

    /// The notes at any spelling of `path`, whoever may see them.
    pub fn at(path: &NotePath) -> Self {
        Self(vec![vec![IndexToken::at(path)]])
    }

    pub fn having(mut self, any: Vec<IndexToken>) -> Self {
        self.0.push(any);
        self
    }

    pub fn groups(&self) -> &[Vec<IndexToken>] {
        &self.0
    }

    pub fn below(mut self, folder: &Folder) -> Self {
        self.0.extend((!folder.is_root()).then(|| vec![IndexToken::below(folder)]));
        self
    }

    pub fn tagged(mut self, tags: &[String]) -> Self {
        self.0.extend(tags.iter().map(|tag| vec![IndexToken::tagged(tag)]));
        self
    }

    pub fn tokens(&self) -> Vec<IndexToken> {
        self.0.concat()
    }

    /// In ascending order. Postings come nearly so, which makes this far cheaper than a hash set.
    fn members(&self, postings: &Postings) -> Vec<IndexedNoteId> {
        let union = |group: &Vec<IndexToken>| {
            let lists = group.iter().filter_map(|token| postings.get(token));
            let mut notes: Vec<_> = lists.flatten().copied().collect();
            notes.sort();
            notes.dedup();
            notes
        };
        let intersection = |so_far: Vec<_>, mut notes: Vec<_>| {
            notes.retain(|note| so_far.binary_search(note).is_ok());
            notes
        };
        self.0.iter().map(union).reduce(intersection).unwrap_or_default()
    }
}

/// The tokens that [`rank`] needs for these terms.
pub fn term_tokens(terms: &[String]) -> impl Iterator<Item = IndexToken> {
    terms.iter().flat_map(|term| TermWeight::ALL.map(|weight| IndexToken::term(term, weight)))
}

/// Orders the selected notes that match, best first: by how many terms they match, then by BM25's
/// weighting, then the latest indexed. A term's rarity is counted in the selection alone. The
/// database's own ranking counts every note, and would let hidden notes show in the order of
/// visible ones.
pub fn rank(
    terms: &[String],
    selection: &NoteIndexFilter,
    postings: &Postings,
) -> Vec<IndexedNoteId> {
    let members = selection.members(postings);
    let mut scores = vec![(0_u32, 0_f32); members.len()];
    for term in terms {
        let mut matches = Vec::new();
        for weight in TermWeight::ALL {
            let notes = postings.get(&IndexToken::term(term, weight)).into_iter().flatten();
            let places = notes.filter_map(|note| members.binary_search(note).ok());
            matches.extend(places.map(|place| (place, weight)));
        }
        let (all, matching) = (members.len() as f32, matches.len() as f32);
        let rarity = (1.0 + (all - matching + 0.5) / (matching + 0.5)).ln();
        for (place, weight) in matches {
            if let Some((matched, score)) = scores.get_mut(place) {
                *matched += 1;
                *score += rarity * weight.weight();
            }
        }
    }
    let scored = members.into_iter().zip(scores).rev();
    let mut ranked: Vec<_> = scored.filter(|(_, (matched, _))| *matched > 0).collect();
    // Most scores are equal, and a stable sort is quick to pass over those.
    ranked.sort_by(|(_, a), (_, b)| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    ranked.into_iter().map(|(note, _)| note).collect()
}
