use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::{PlannedChange, WritePlan};
use super::request::NoteWrite;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::change_log::{LoggedChange, PartOfMove};
use crate::domain::notes::classification_policy::{NotePolicy, revision};
use crate::domain::notes::content::Note;
use crate::domain::notes::history::{CurrentNote, NoteHistory, Revision};
use crate::domain::notes::vault::dropped_attachment_links;
use crate::domain::primitives::{ConnectionId, Digest, NotePath, Principal, Time, UndoId};

/// The part of the brain that has been looked at, hidden notes included.
#[derive(Clone, Default)]
pub struct LoadedNotes {
    /// `None` where there is no note.
    pub notes: BTreeMap<NotePath, Option<Arc<CurrentNote>>>,
    pub histories: BTreeMap<NotePath, Arc<NoteHistory>>,
}

impl LoadedNotes {
    pub fn note(&self, path: &NotePath) -> Option<&Note> {
        self.current(path).map(|current| &current.note)
    }

    /// The note at `path`, if it exists for `caller`.
    pub fn visible(&self, caller: &Caller, path: &NotePath) -> Option<&Note> {
        self.note(path).filter(|note| note.is_visible_to(caller))
    }

    pub fn present(&self) -> impl Iterator<Item = &Note> {
        self.notes.values().flatten().map(|current| &current.note)
    }

    pub fn text(&self, path: &NotePath) -> Option<&str> {
        self.note(path)?.text().ok()
    }

    pub fn revision(&self, path: &NotePath) -> Option<Digest> {
        self.text(path).map(revision)
    }

    /// The revisions at `path` that `caller` may see, newest first.
    pub fn revisions(
        &self,
        caller: &Caller,
        policy: &NotePolicy,
        path: &NotePath,
    ) -> Vec<Revision> {
        if !caller.connection().folders.may_read(path) {
            return Vec::new();
        }
        let history = self.histories.get(path).cloned().unwrap_or_default();
        history.visible_to(caller, self.current(path), policy.floor(path))
    }

    /// Of the visible revisions with these bytes, the one that is classified highest.
    pub fn find_revision(
        &self,
        caller: &Caller,
        policy: &NotePolicy,
        path: &NotePath,
        wanted: Digest,
    ) -> Option<Revision> {
        let same = self.revisions(caller, policy, path).into_iter();
        same.filter(|old| old.revision == wanted).max_by_key(|old| old.classification)
    }

    /// How high the deleted notes were that `caller` can still see at any spelling of `path`.
    pub(super) fn deleted_at(
        &self,
        caller: &Caller,
        policy: &NotePolicy,
        path: &NotePath,
    ) -> Option<Classification> {
        let key = path.key();
        let is_gone = |old: &NotePath| old.key() == key && self.note(old).is_none();
        self.histories
            .iter()
            .filter(|(old, _)| is_gone(old) && !self.revisions(caller, policy, old).is_empty())
            .map(|(_, history)| history.last_classification())
            .max()
    }

    /// The Unicode form of `path` under which `caller` can see a note or, failing that, a history.
    pub fn form_of(&self, caller: &Caller, policy: &NotePolicy, path: &NotePath) -> NotePath {
        let forms = || [path].into_iter().chain(self.notes.keys().filter(|at| at.looks_like(path)));
        let has_note = |at: &&NotePath| self.visible(caller, at).is_some();
        let has_history = |at: &&NotePath| !self.revisions(caller, policy, at).is_empty();
        forms().find(has_note).or_else(|| forms().find(has_history)).unwrap_or(path).clone()
    }

    /// Of the notes that the plan changes, the one that is classified lowest, now or afterwards.
    pub fn lowest_changed(&self, plan: &WritePlan) -> Option<(NotePath, Classification)> {
        let notes =
            plan.changes.iter().flat_map(|it| self.note(&it.path).into_iter().chain(&it.note));
        notes.min_by_key(|note| note.classification).map(|it| (it.path.clone(), it.classification))
    }

    /// The revision of each text that the plan makes, with that of the text that it is made from.
    pub fn lineage(&self, plan: &WritePlan, write: &NoteWrite) -> Vec<(Digest, Option<Digest>)> {
        let lineage = |PlannedChange { path, note }: &PlannedChange| {
            let moved = plan.moved_from.get(path);
            let source = match write {
                NoteWrite::Restore(restored) => Some(restored.revision),
                NoteWrite::Daily(daily) if self.note(path).is_none() => {
                    daily.day.template.as_ref().and_then(|template| self.revision(template))
                }
                _ => self.revision(moved.unwrap_or(path)),
            };
            Some((revision(note.as_ref()?.text().ok()?), source))
        };
        plan.changes.iter().filter_map(lineage).collect()
    }

    /// The entries of the log for these changes, each with the text that it removes.
    pub fn logged(
        &self,
        changes: &[PlannedChange],
        moved_from: &BTreeMap<NotePath, NotePath>,
        by: (ConnectionId, Option<UndoId>),
        (now, entropy): (Time, [u8; 16]),
    ) -> Vec<(LoggedChange, String)> {
        let logged = changes.iter().filter_map(|PlannedChange { path, note }| {
            let texts @ [before, after] =
                [self.text(path), note.as_ref().and_then(|it| it.text().ok())];
            let (mut change, removed) = LoggedChange::new(path.clone(), texts, by, now);
            change.part_of_move = (!moved_from.is_empty()).then(|| PartOfMove {
                id: Digest::of(entropy),
                is_moved: before.is_none() || after.is_none(),
                from: moved_from.get(path).cloned(),
            });
            (before != after).then_some((change, removed))
        });
        logged.collect()
    }

    /// A moved note is compared with itself at its new path.
    pub fn dropped_attachment_links(
        &self,
        policy: &NotePolicy,
        plan: &WritePlan,
    ) -> Vec<(String, Classification)> {
        let changes =
            plan.changes.iter().filter(|it| it.note.is_some() || plan.moved_from.is_empty());
        let replaced = changes.filter_map(|PlannedChange { path, note }| {
            Some((self.note(plan.moved_from.get(path).unwrap_or(path))?, note.as_ref()))
        });
        replaced
            .flat_map(|(before, after)| dropped_attachment_links(policy, before, after))
            .collect()
    }

    /// Carries the plan out. Returns the replaced texts, each under the id that it is kept by.
    pub fn apply(
        &mut self,
        changes: Vec<PlannedChange>,
        moved_from: &BTreeMap<NotePath, NotePath>,
        author: &Principal,
        now: Time,
    ) -> Vec<(Digest, String)> {
        let (mut replaced, mut moving) = (Vec::new(), None);
        for PlannedChange { path, note } in changes {
            if self.note(&path).map(|old| &old.content) == note.as_ref().map(|new| &new.content) {
                continue;
            }
            // No tool reads a canvas's history, so the log of changes is all that it has.
            if !path.is_note() {
                self.notes
                    .insert(path, note.map(|note| Arc::new(CurrentNote { note, modified: now })));
                continue;
            }
            let mut history =
                Arc::unwrap_or_clone(self.histories.remove(&path).unwrap_or_default());
            replaced.extend(history.retire(&path, self.current(&path), now));
            match &note {
                Some(note) => {
                    history.adopt(moving.take().unwrap_or_default());
                    history.begin(note, author, now);
                }
                None => history.end(),
            }
            // A move's plan has the note leave, and then arrive.
            if note.is_none() && moved_from.values().any(|from| *from == path) {
                moving = Some(std::mem::take(&mut history));
            }
            self.histories.insert(path.clone(), Arc::new(history));
            self.notes.insert(path, note.map(|note| Arc::new(CurrentNote { note, modified: now })));
        }
        replaced
    }

    /// For an attachment, whose classification depends on other files.
    pub fn raise(&mut self, path: &NotePath, to: Classification) {
        if let Some(Some(current)) = self.notes.get_mut(path) {
            let note = &mut Arc::make_mut(current).note;
            note.classification = note.classification.max(to);
        }
    }

    fn current(&self, path: &NotePath) -> Option<&CurrentNote> {
        self.notes.get(path)?.as_deref()
    }
}
