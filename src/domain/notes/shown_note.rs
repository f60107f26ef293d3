use super::classification_policy::revision;
use super::content::Note;
use crate::domain::access::{Classification, HandedData, MarkKind, MarkSource};
use crate::domain::primitives::{Digest, NotePath};

/// A note that a result tells of.
#[derive(Debug, Clone)]
pub struct ShownNote {
    pub path: NotePath,
    pub classification: Classification,
    /// `None` if the result holds none of its words.
    pub revision: Option<Digest>,
}

impl ShownNote {
    pub fn of(note: &Note) -> Self {
        Self {
            revision: note.text().ok().map(revision),
            ..Self::without_text(note.path.clone(), note.classification)
        }
    }

    pub fn without_text(path: NotePath, classification: Classification) -> Self {
        Self { path, classification, revision: None }
    }

    /// `untrusted` are those of their revisions that were written under that mark.
    pub fn hand_over(shown: &[Self], untrusted: &[Digest]) -> HandedData {
        let mut handed = HandedData::new();
        for Self { path, classification, revision } in shown {
            let is_untrusted = revision.is_some_and(|revision| untrusted.contains(&revision));
            let kinds =
                [MarkKind::of(*classification), is_untrusted.then_some(MarkKind::Untrusted)];
            for kind in kinds.into_iter().flatten() {
                handed.entry(kind).or_insert_with(|| MarkSource::Note(path.clone()));
            }
        }
        handed
    }
}
