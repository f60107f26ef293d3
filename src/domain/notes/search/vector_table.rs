//! One tenant's vectors, in memory. A search compares with every note that its caller may see: an
//! approximate index over all notes would let hidden ones change the results.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::index_filter::IndexedNoteId;
use super::passage::PassageDigest;
use super::vector::Vector;

type PassageVectors = Box<[(PassageDigest, Option<Vector>)]>;

#[derive(Default)]
pub struct VectorTable {
    notes: BTreeMap<IndexedNoteId, PassageVectors>,
    /// Those that lack a vector, and have not been tried yet.
    waiting: BTreeSet<IndexedNoteId>,
    /// The index has told of every note up to this one.
    pub latest: IndexedNoteId,
}

#[derive(Debug, Clone, Copy)]
pub struct MeaningMatch {
    /// The place in the note of its closest passage.
    pub passage: usize,
    /// By how many standard deviations that is closer than the other notes' are.
    pub standard_score: f32,
}

impl VectorTable {
    /// `notes` are in ascending order, and all later than those that it has.
    pub fn add(
        &mut self,
        notes: &[(IndexedNoteId, Vec<PassageDigest>)],
        stored: &HashMap<PassageDigest, Vector>,
    ) {
        let first = self.latest + 1;
        for (note, passages) in notes {
            let vectors = passages.iter().map(|digest| (*digest, stored.get(digest).cloned()));
            self.notes.insert(*note, vectors.collect());
            self.waiting.extend((!self.lacking(*note).is_empty()).then_some(*note));
            self.latest = self.latest.max(*note);
        }
        Vector::pack(self.notes.range_mut(first..).flat_map(|(_, all)| all).flat_map(|(_, it)| it));
    }

    /// The latest first, so that a fresh edit does not wait behind a whole vault.
    pub fn waiting(&self) -> impl ExactSizeIterator<Item = IndexedNoteId> {
        self.waiting.iter().rev().copied()
    }

    pub fn lacking(&self, note: IndexedNoteId) -> HashSet<PassageDigest> {
        let passages = self.notes.get(&note).into_iter().flatten();
        passages.filter(|(_, vector)| vector.is_none()).map(|(digest, _)| *digest).collect()
    }

    /// The note waits no longer, even for a vector that is not among these.
    pub fn complete(&mut self, note: IndexedNoteId, made: &HashMap<PassageDigest, Vector>) {
        for (digest, vector) in self.notes.get_mut(&note).into_iter().flatten() {
            *vector = vector.take().or_else(|| made.get(digest).cloned());
        }
        Vector::pack(self.notes.get_mut(&note).into_iter().flatten().flat_map(|(_, it)| it));
        self.waiting.remove(&note);
    }

    /// Forgets the notes up to `latest` that are not among `indexed`, which is in ascending order.
    pub fn keep_only(&mut self, indexed: &[IndexedNoteId], latest: IndexedNoteId) {
        self.notes.retain(|note, _| *note > latest || indexed.binary_search(note).is_ok());
        self.waiting.retain(|note| self.notes.contains_key(note));
    }

    pub fn digests(&self) -> HashSet<PassageDigest> {
        self.notes.values().flatten().map(|(digest, _)| *digest).collect()
    }

    pub fn count_notes(&self) -> usize {
        self.notes.len()
    }

    pub fn count_pending(&self, members: &[IndexedNoteId]) -> usize {
        members.iter().filter(|note| **note > self.latest || self.waiting.contains(note)).count()
    }

    /// For each of `members` that has a vector, in their order.
    pub fn matches(
        &self,
        members: &[IndexedNoteId],
        query: &Vector,
    ) -> Vec<(IndexedNoteId, MeaningMatch)> {
        let closest = |note: &IndexedNoteId| {
            let vectors = self.notes.get(note)?.iter().enumerate().rev();
            let cosines = vectors.filter_map(|(at, (_, vector))| {
                Some(((*note, at), vector.as_ref()?.cosine(query)?))
            });
            cosines.max_by(|(_, one), (_, other)| one.total_cmp(other))
        };
        let (places, cosines): (Vec<_>, Vec<_>) = members.iter().filter_map(closest).unzip();
        let scored = places.into_iter().zip(standard_scores(&cosines));
        scored
            .map(|((note, passage), standard_score)| {
                (note, MeaningMatch { passage, standard_score })
            })
            .collect()
    }
}

pub(super) fn standard_scores(values: &[f32]) -> impl Iterator<Item = f32> {
    let mean_of = |of: &dyn Fn(f64) -> f64| {
        values.iter().map(|it| of(f64::from(*it))).sum::<f64>() / values.len() as f64
    };
    let mean = mean_of(&|value| value);
    let deviation = mean_of(&|value| (value - mean).powi(2)).sqrt().max(1e-6);
    values.iter().map(move |value| ((f64::from(*value) - mean) / deviation) as f32)
}
