use std::{collections::HashMap, sync::Arc};

use super::index_token::IndexToken;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Folder, NotePath};

/// A note's number in the index. A later number means indexed more recently.
pub type IndexedNoteId = i64;

/// For each token asked about, the notes that have it.
pub type Postings = HashMap<IndexToken, Vec<IndexedNoteId>>;

/// The notes that a request is about: those with at least one token from each group.
#[derive(Clone)]
pub struct NoteIndexFilter {
    groups: Vec<Vec<IndexToken>>,
    /// In ascending order. Only [`Self::members`] minds it.
    only: Option<Arc<[IndexedNoteId]>>,
}

impl NoteIndexFilter {
    pub fn visible_to(caller: &Caller) -> Self {
        let visible = Classification::ALL.into_iter().filter(|level| caller.may_hold(*level));
        let visible = Self::any_of(visible.map(IndexToken::classified).collect());
        let below = |folders: &[Folder]| folders.iter().map(IndexToken::below).collect();
        caller.connection().folders.read_bounds().map(below).fold(visible, Self::having)
    }

    pub fn all() -> Self {
        Self::any_of(Classification::ALL.map(IndexToken::classified).into())
    }

    /// The notes with any of these tokens, whoever may see them.
    pub fn any_of(tokens: Vec<IndexToken>) -> Self {
        Self { groups: vec![tokens], only: None }
    }

    /// The notes at any spelling of these paths, whoever may see them.
    pub fn at(paths: &[NotePath]) -> Self {
        Self::any_of(paths.iter().map(IndexToken::at).collect())
    }

    pub fn among(self, notes: Arc<[IndexedNoteId]>) -> Self {
        Self { only: Some(notes), ..self }
    }

    pub fn having(mut self, any: Vec<IndexToken>) -> Self {
        self.groups.push(any);
        self
    }

    pub fn groups(&self) -> &[Vec<IndexToken>] {
        &self.groups
    }

    pub fn below(mut self, folder: &Folder) -> Self {
        self.groups.extend((!folder.is_root()).then(|| vec![IndexToken::below(folder)]));
        self
    }

    pub fn tagged(mut self, tags: &[String]) -> Self {
        self.groups.extend(tags.iter().map(|tag| vec![IndexToken::tagged(tag)]));
        self
    }

    pub fn tokens(&self) -> Vec<IndexToken> {
        self.groups.concat()
    }

    /// In ascending order. Postings come nearly so, which makes this far cheaper than a hash set.
    pub fn members(&self, postings: &Postings) -> Vec<IndexedNoteId> {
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
        let only = self.only.as_deref().map(<[_]>::to_vec);
        self.groups.iter().map(union).chain(only).reduce(intersection).unwrap_or_default()
    }
}
