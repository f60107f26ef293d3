//! The log of what each connection changed in the notes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::classification_policy::revision;
use crate::domain::primitives::{ConnectionId, Digest, NotePath, Time, UndoId};

pub const CHANGES_KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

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
