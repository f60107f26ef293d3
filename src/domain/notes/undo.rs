//! The log of what each connection changed, and the way back.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::classification_policy::revision;
use crate::domain::primitives::{ConnectionId, Digest, NotePath, Time, UndoId};

pub const CHANGES_KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

const MAX_MOVES_FOLLOWED: usize = 100;

/// The log's order, which unlike time is the same on every replica.
pub type ChangeNumber = i64;

/// One change of one file. With the text that it removed, it leads from the file as it was afterwards
/// to the file as it was before, so an append to a long note takes no room.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoggedChange {
    #[serde(deserialize_with = "NotePath::deserialize_any")]
    pub path: NotePath,
    pub time: Time,
    pub connection: ConnectionId,
    /// Set if it is part of an undo of that connection's changes.
    pub undo: Option<UndoId>,
    /// Revisions; `None` is no file.
    pub before: Option<Digest>,
    pub after: Option<Digest>,
    /// The bytes of the new text that stand where the removed ones were.
    added: (usize, usize),
    /// Set on each change of a move.
    pub part_of_move: Option<PartOfMove>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PartOfMove {
    pub id: Digest,
    /// False for a file whose links were mended.
    pub is_moved: bool,
    /// For the note's arrival.
    pub from: Option<NotePath>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ChangeSelection {
    /// What the connection itself changed from that time on.
    Since(ConnectionId, Time),
    OfUndo(UndoId),
}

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
    pub way_back: Result<Vec<(ChangeNumber, LoggedChange)>, WhyNotUndone>,
}

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum WhyNotUndone {
    #[error("someone else has changed it since")]
    ChangedByOthers,
    #[error("it is part of a move, and someone else has changed a moved note since")]
    MoveIsLeft,
}

impl LoggedChange {
    /// With the text that it removed.
    pub fn new(
        path: NotePath,
        [before, after]: [Option<&str>; 2],
        (connection, undo): (ConnectionId, Option<UndoId>),
        time: Time,
    ) -> (Self, String) {
        let (old, new) = (before.unwrap_or_default(), after.unwrap_or_default());
        let start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        let (old, rest) = (
            old.split_at(old.floor_char_boundary(start)).1,
            new.split_at(new.floor_char_boundary(start)).1,
        );
        let same = old.bytes().rev().zip(rest.bytes().rev()).take_while(|(a, b)| a == b).count();
        let (removed, kept) = old.split_at(old.ceil_char_boundary(old.len() - same));
        let added = (new.len() - rest.len(), new.len() - kept.len());
        let (before, after) = (before.map(revision), after.map(revision));
        (
            Self { path, time, connection, undo, before, after, added, part_of_move: None },
            removed.to_owned(),
        )
    }

    /// The two halves of a move that is undone are a move again, the other way.
    pub fn undoing(self, set: &ChangeSet, file: &ChangedFile) -> Self {
        let arrived = set.files.iter().find(|other| other.moved_from.as_ref() == Some(&file.path));
        let origin = file.moved_from.as_ref().or(arrived.map(|_| &file.path));
        let part_of_move = origin.map(|origin| PartOfMove {
            id: Digest::of(origin.as_str()),
            is_moved: true,
            from: arrived.map(|it| it.path.clone()),
        });
        Self { part_of_move, ..self }
    }

    /// Turns the text after this change into the text before it. False if it is not that text.
    pub fn take_back(&self, text: &mut String, removed: &str) -> bool {
        let (start, end) = self.added;
        let fits = text.get(start..end).is_some();
        if fits {
            text.replace_range(start..end, removed);
        }
        fits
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
        // Half of a move undone would bring back a copy of a note that its owner may since have hidden.
        let mut left = HashSet::new();
        loop {
            let known = left.len();
            for (file, moves) in &mut files {
                if file.way_back.is_ok() && moves.iter().any(|part| left.contains(&part.id)) {
                    file.way_back = Err(WhyNotUndone::MoveIsLeft);
                }
                let own = moves.iter().filter(|part| part.is_moved && file.way_back.is_err());
                left.extend(own.map(|part| part.id));
            }
            if left.len() == known {
                break;
            }
        }
        let mut files = Vec::from_iter(files.into_iter().map(|(file, _)| file));
        // A note that moved twice came from where it was first.
        let stops = files.iter().filter(|file| file.before.is_none());
        let stops = BTreeMap::from_iter(stops.map(|it| (it.path.clone(), it.moved_from.clone())));
        for file in &mut files {
            let trail =
                std::iter::successors(file.moved_from.take(), |from| stops.get(from)?.clone());
            file.moved_from = trail.take(MAX_MOVES_FOLLOWED).last();
        }
        files.retain(|file| file.now != file.before);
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
            way_back: Err(WhyNotUndone::ChangedByOthers),
        };
        // A change that does not fit was undone already, or never landed, if the rest lead all the way back.
        let mut state = now;
        let steps = changes.into_iter().rev().filter(|(_, change)| {
            let fits = change.after == state;
            state = if fits { change.before } else { state };
            fits
        });
        let steps = Vec::from_iter(steps);
        Some(if state == file.before { Self { way_back: Ok(steps), ..file } } else { file })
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
    use proptest::prelude::*;

    use super::*;
    use crate::domain::testing::fixtures::{connection, now, seeded};

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn any_change_is_taken_back_to_the_same_bytes(before in "[aéè€₭\r\n]{0,8}", after in "[aéè€₭\r\n]{0,8}") {
            let (path, by) = ("a.md".parse().unwrap(), (connection("chat").id, None));
            let (change, removed) = LoggedChange::new(path, [Some(&before), Some(&after)], by, now());
            let mut text = after.clone();
            prop_assert!(change.take_back(&mut text, &removed));
            prop_assert_eq!(text, before);
        }
    }
}
