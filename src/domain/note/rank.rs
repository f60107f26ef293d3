use std::collections::{HashMap, HashSet};

use super::{
    path::{Folder, NotePath},
    token::{Prominence, Token},
};
use crate::domain::{caller::Caller, classification::Classification};

/// A note's number in the index. A later number means indexed more recently.
pub type NoteNumber = i64;

/// For each token asked about, the notes that have it.
pub type Postings = HashMap<Token, Vec<NoteNumber>>;

/// The notes that a request is about: those with at least one token from each group.
pub struct Selection(Vec<Vec<Token>>);

impl Selection {
    pub fn visible_to(caller: &Caller) -> Self {
        let cleared = Classification::ALL.into_iter().filter(|level| caller.may_hold(*level));
        let cleared = Self(vec![cleared.map(Token::classified).collect()]);
        match &caller.connection().folders.read {
            folders if folders.is_empty() || folders.iter().any(Folder::is_root) => cleared,
            folders => cleared.having(folders.iter().map(Token::below).collect()),
        }
    }

    /// The notes at any spelling of `path`, whoever may see them.
    pub fn at(path: &NotePath) -> Self {
        Self(vec![vec![Token::at(path)]])
    }

    pub fn having(mut self, any: Vec<Token>) -> Self {
        self.0.push(any);
        self
    }

    pub fn groups(&self) -> &[Vec<Token>] {
        &self.0
    }

    pub fn below(mut self, folder: &Folder) -> Self {
        self.0.extend((!folder.is_root()).then(|| vec![Token::below(folder)]));
        self
    }

    pub fn tagged(mut self, tags: &[String]) -> Self {
        self.0.extend(tags.iter().map(|tag| vec![Token::tagged(tag)]));
        self
    }

    pub fn tokens(&self) -> Vec<Token> {
        self.0.concat()
    }

    pub fn members(&self, postings: &Postings) -> HashSet<NoteNumber> {
        let union = |group: &Vec<Token>| -> HashSet<_> {
            group.iter().filter_map(|token| postings.get(token)).flatten().copied().collect()
        };
        self.0.iter().map(union).reduce(|so_far, group| &so_far & &group).unwrap_or_default()
    }
}

/// The tokens that [`rank`] needs for these terms.
pub fn term_tokens(terms: &[String]) -> impl Iterator<Item = Token> {
    terms.iter().flat_map(|term| Prominence::ALL.map(|prominence| Token::term(term, prominence)))
}

/// Orders the `members` that match, best first: by how many terms they match, then by BM25's
/// weighting. A term's rarity is counted among `members` alone. The database's own ranking counts
/// every note, and would let hidden notes show in the order of visible ones.
pub fn rank(
    terms: &[String],
    members: &HashSet<NoteNumber>,
    postings: &Postings,
) -> Vec<NoteNumber> {
    let mut scores: HashMap<NoteNumber, (u32, f32)> = HashMap::new();
    for term in terms {
        let mut matches = Vec::new();
        for prominence in Prominence::ALL {
            let notes = postings.get(&Token::term(term, prominence)).into_iter().flatten();
            matches.extend(
                notes.filter(|note| members.contains(note)).map(|note| (*note, prominence)),
            );
        }
        let (all, matching) = (members.len() as f32, matches.len() as f32);
        let rarity = (1.0 + (all - matching + 0.5) / (matching + 0.5)).ln();
        for (note, prominence) in matches {
            let (matched, score) = scores.entry(note).or_default();
            *matched += 1;
            *score += rarity * prominence.weight();
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().collect();
    ranked.sort_unstable_by(|(a, (a_matched, a_score)), (b, (b_matched, b_score))| {
        b_matched.cmp(a_matched).then(b_score.total_cmp(a_score)).then(b.cmp(a))
    });
    ranked.into_iter().map(|(note, _)| note).collect()
}
