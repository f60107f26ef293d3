//! What a long ledger is searched by, without reading it all.

use std::{collections::BTreeSet, fmt::Display};

use super::parsed_line::ParsedLedgerLine;
use crate::domain::primitives::Digest;

/// A term leads to blocks of this many entries, so that a busy caller costs a row for each block, not for each call.
pub const TERM_BLOCK: u64 = 64;

/// A short digest of a note's digest, a principal or a connection. A clash only costs a block's reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct LedgerTerm(i64);

impl LedgerTerm {
    pub fn of(name: impl Display) -> Self {
        let [a, b, c, d, e, f, ..] = Digest::of(name.to_string()).0;
        Self(i64::from_be_bytes([0, 0, a, b, c, d, e, f]))
    }

    /// Each with the number of a block that has it.
    pub fn all_in(entries: &[ParsedLedgerLine]) -> Vec<(Self, u64)> {
        let (mut notes, mut principals, mut connections) =
            (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for entry in entries {
            let block = entry.index / TERM_BLOCK;
            notes.extend(entry.named_notes().map(|note| (Self::of(note.path_hash), block)));
            principals.extend(entry.principal.iter().chain(&entry.by).map(|it| (it, block)));
            connections.extend(entry.connection.map(|it| (it, block)));
        }
        connections.dedup();
        notes.extend(principals.into_iter().map(|(it, block)| (Self::of(it.key()), block)));
        notes.extend(connections.into_iter().map(|(it, block)| (Self::of(it), block)));
        notes.into_iter().collect()
    }
}
