//! What a run of changes made of each file, and which of them can be taken back.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::change_log::{ChangeNumber, LoggedChange, PartOfMove};
use crate::domain::primitives::{ConnectionId, Digest, NotePath, Time};

const MAX_MOVES_FOLLOWED: usize = 100;

/// The files that are not as they were before the selected changes, the latest changed first.
pub struct ChangeSet {
    pub files: Vec<ChangedFile>,
    /// The last of those changes. An undo goes no further than its human was shown.
    pub through: ChangeNumber,
    pub connection: Option<ConnectionId>,
}

/// What the selected changes made of one file.
#[derive(Debug, Clone)]
pub struct ChangedFile {
    pub path: NotePath,
    pub changes: usize,
    pub last_changed: Time,
    pub before: Option<Digest>,
    pub after: Option<Digest>,
    pub now: Option<Digest>,
    pub moved_from: Option<NotePath>,
    /// The changes to take back, newest first, or why the file is left as it is.
    pub reversal: Result<Vec<(ChangeNumber, LoggedChange)>, WhyNotUndone>,
}

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum WhyNotUndone {
    #[error("someone else has changed it since")]
    ChangedByOthers,
    #[error(
        "it is part of a move, and someone else has changed, moved or purged a moved note since"
    )]
    MoveIsLeft,
}

impl LoggedChange {
    /// The two halves of a move that is undone are a move again, the other way.
    pub fn undoing(mut self, set: &ChangeSet, file: &ChangedFile) -> Self {
        let arrived = set.files.iter().find(|other| other.moved_from.as_ref() == Some(&file.path));
        let origin = file.moved_from.as_ref().or(arrived.map(|_| &file.path));
        let part_of_move = origin.map(|origin| PartOfMove {
            id: Digest::of(origin.as_str()),
            is_moved: true,
            from: arrived.map(|it| it.path.clone()),
        });
        self.part_of_move = part_of_move;
        self
    }
}

impl ChangeSet {
    /// `changes` are oldest first, and `now` has each file's present revision.
    pub fn new(
        changes: Vec<(ChangeNumber, LoggedChange)>,
        now: &BTreeMap<NotePath, Digest>,
    ) -> Self {
        let last = changes.last().map(|(number, change)| (*number, change.connection));
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for (number, change) in changes {
            by_path.entry(change.path.clone()).or_default().push((number, change));
        }
        let mut files = Vec::from_iter(by_path.into_iter().filter_map(|(path, changes)| {
            let moves =
                Vec::from_iter(changes.iter().filter_map(|(_, it)| it.part_of_move.clone()));
            Some((ChangedFile::of(now.get(&path).copied(), path, changes)?, moves))
        }));
        leave_broken_moves(&mut files);
        let mut files = Vec::from_iter(files.into_iter().map(|(file, _)| file));
        // A note that moved twice came from where it was first.
        let stops = files.iter().filter(|file| file.before.is_none());
        let stops = BTreeMap::from_iter(stops.map(|it| (it.path.clone(), it.moved_from.clone())));
        for file in &mut files {
            let trail =
                std::iter::successors(file.moved_from.take(), |from| stops.get(from)?.clone());
            file.moved_from = trail.take(MAX_MOVES_FOLLOWED).last();
        }
        // One that is as it was may still have lost what someone else wrote in between.
        files.retain(|it| it.now != it.before || it.reversal == Err(WhyNotUndone::ChangedByOthers));
        let gone = HashSet::<_>::from_iter(
            files.iter().filter(|it| it.after.is_none()).map(|it| it.path.clone()),
        );
        for file in &mut files {
            file.moved_from.take_if(|from| {
                file.before.is_some() || file.after.is_none() || !gone.contains(from)
            });
        }
        files.sort_by_key(|file| std::cmp::Reverse(file.last_changed));
        Self { files, through: last.map_or(0, |it| it.0), connection: last.map(|it| it.1) }
    }

    /// A move is one entry, at the path that it led to.
    pub fn entries(&self) -> Vec<&ChangedFile> {
        let sources =
            HashSet::<_>::from_iter(self.files.iter().filter_map(|it| it.moved_from.as_ref()));
        self.files.iter().filter(|file| !sources.contains(&file.path)).collect()
    }

    /// The file that held this one's text before the changes.
    pub fn origin_of<'a>(&'a self, file: &'a ChangedFile) -> &'a ChangedFile {
        self.files
            .iter()
            .find(|other| Some(&other.path) == file.moved_from.as_ref())
            .unwrap_or(file)
    }
}

/// Half of a move undone would lose the note, or bring back a copy of one that its owner has since hidden.
fn leave_broken_moves(files: &mut [(ChangedFile, Vec<PartOfMove>)]) {
    // A note's departure and its arrival, each by its move and its old path, and whether it would be taken back.
    let (mut departures, mut arrivals) = (HashMap::new(), Vec::new());
    for (file, moves) in &*files {
        let steps = file.reversal.iter().flatten().filter_map(|(_, it)| it.part_of_move.as_ref());
        let steps = HashSet::<_>::from_iter(steps.map(|part| part.id));
        for PartOfMove { id, from, .. } in moves.iter().filter(|part| part.is_moved) {
            match from {
                Some(from) => arrivals.push(((*id, from), steps.contains(id))),
                None => drop(departures.insert((*id, &file.path), steps.contains(id))),
            }
        }
    }
    let broken = arrivals.iter().filter(|(moved, is_taken_back)| match departures.get(moved) {
        Some(comes_back) => *comes_back && !is_taken_back,
        None => true,
    });
    let mut left = HashSet::<_>::from_iter(broken.map(|((id, _), _)| *id));
    loop {
        let known = left.len();
        for (file, moves) in &mut *files {
            if file.reversal.is_ok() && moves.iter().any(|part| left.contains(&part.id)) {
                file.reversal = Err(WhyNotUndone::MoveIsLeft);
            }
            let own = moves.iter().filter(|part| part.is_moved && file.reversal.is_err());
            left.extend(own.map(|part| part.id));
        }
        if left.len() == known {
            return;
        }
    }
}

impl ChangedFile {
    fn of(
        now: Option<Digest>,
        path: NotePath,
        changes: Vec<(ChangeNumber, LoggedChange)>,
    ) -> Option<Self> {
        let (first, last) = (&changes.first()?.1, &changes.last()?.1);
        let moved_from =
            changes.iter().rev().find_map(|(_, it)| it.part_of_move.as_ref()?.from.clone());
        let file = Self {
            path,
            changes: changes.len(),
            last_changed: last.time,
            before: first.before,
            after: last.after,
            now,
            moved_from,
            reversal: Err(WhyNotUndone::ChangedByOthers),
        };
        // A change that does not fit was undone already, or never landed, if the rest lead all the way back.
        let mut state = now;
        let steps = changes.into_iter().rev().filter(|(_, change)| {
            let fits = change.after == state;
            state = if fits { change.before } else { state };
            fits
        });
        let steps = Vec::from_iter(steps);
        Some(if state == file.before { Self { reversal: Ok(steps), ..file } } else { file })
    }

    pub fn verb(&self) -> &'static str {
        match (self.before, self.after, &self.moved_from) {
            (_, None, _) => "deleted",
            (None, _, Some(_)) => "moved",
            (None, ..) => "created",
            _ => "edited",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::notes::classification_policy::revision;
    use crate::domain::testing::fixtures::{connection, now};

    fn change(
        path: &str,
        texts: [Option<&str>; 2],
        moved_from: Option<Option<&str>>,
    ) -> LoggedChange {
        let by = (connection("chat").id, None);
        let (mut change, _) = LoggedChange::new(path.parse().unwrap(), texts, by, now());
        change.part_of_move = moved_from.map(|from| PartOfMove {
            id: Digest::default(),
            is_moved: true,
            from: from.map(|it| it.parse().unwrap()),
        });
        change
    }

    /// Each listed file, and whether it would be undone.
    fn listed(changes: &[LoggedChange], present: &[&str]) -> Vec<(String, bool)> {
        let now = present.iter().map(|path| (path.parse().unwrap(), revision("x"))).collect();
        let set = ChangeSet::new((1..).zip(changes.iter().cloned()).collect(), &now);
        set.files.iter().map(|file| (file.path.to_string(), file.reversal.is_ok())).collect()
    }

    #[test]
    fn half_a_move_is_never_undone_but_an_undo_that_was_cut_short_is_finished() {
        let moved = [
            change("A.md", [Some("x"), None], Some(None)),
            change("B.md", [None, Some("x")], Some(Some("A.md"))),
        ];
        assert_eq!(listed(&moved, &["B.md"]), [("A.md".into(), true), ("B.md".into(), true)]);
        assert_eq!(listed(&moved, &[]), [("A.md".into(), false)], "the owner moved it on");
        assert_eq!(
            listed(&moved[1..], &["B.md"]),
            [("B.md".into(), false)],
            "the old path was purged"
        );
        assert_eq!(listed(&moved, &["A.md", "B.md"]), [("B.md".into(), true)]);
        assert_eq!(listed(&moved, &["A.md"]), []);
    }

    #[test]
    fn a_new_note_that_was_deleted_with_the_owners_words_in_it_is_listed() {
        let changes = [
            change("A.md", [None, Some("x")], None),
            change("A.md", [Some("x and mine"), None], None),
        ];
        assert_eq!(listed(&changes, &[]), [("A.md".into(), false)]);
    }
}
