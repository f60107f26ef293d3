//! Roots and proofs, from the few rows of a ledger that hold the hashes for them.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

use tlog_tiles::{Error, HASH_SIZE, Hash, HashReader, RecordProof};

use crate::domain::primitives::Digest;

/// A ledger's first `size` entries, as the root of their Merkle tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TreeHead {
    pub size: u64,
    pub root: Digest,
}

impl Default for TreeHead {
    fn default() -> Self {
        Self { size: 0, root: Digest::of([]) }
    }
}

impl TreeHead {
    /// Whether `proof` shows that `line` is the entry at `index`.
    pub fn holds(&self, index: u64, line: &[u8], proof: &RecordProof) -> bool {
        let leaf = tlog_tiles::record_hash(line);
        tlog_tiles::check_record(proof, self.size, Hash(self.root.0), index, leaf).is_ok()
    }
}

impl From<Hash> for Digest {
    fn from(hash: Hash) -> Self {
        Self(hash.0)
    }
}

/// A part of a ledger's tree. Its methods fail where a row is missing or damaged.
pub struct MerkleTree {
    size: u64,
    rows: HashMap<u64, Vec<u8>>,
}

impl MerkleTree {
    /// The rows that give the head at `size`, show that it extends the one at `earlier`, and prove
    /// the entries at `indexes`.
    pub fn rows_needed(size: u64, earlier: u64, indexes: &[u64]) -> Vec<u64> {
        // Only what each asks for matters here; one that cannot be made fails again when it is due.
        let asked = MerkleRowCollector::default();
        _ = tlog_tiles::tree_hash(size, &asked);
        _ = tlog_tiles::prove_tree(size, earlier, &asked);
        indexes.iter().for_each(|index| _ = tlog_tiles::prove_record(size, *index, &asked));
        asked.0.into_inner().into_iter().collect()
    }

    /// From each needed row's index and hashes.
    pub fn new(size: u64, rows: impl IntoIterator<Item = (u64, Vec<u8>)>) -> Self {
        Self { size, rows: rows.into_iter().collect() }
    }

    /// The head, only if the tree starts with the very entries that `earlier` stands for.
    pub fn head_after(&self, earlier: &TreeHead) -> Option<TreeHead> {
        let root = tlog_tiles::tree_hash(self.size, self).ok()?;
        if earlier.size > 0 {
            let proof = tlog_tiles::prove_tree(self.size, earlier.size, self).ok()?;
            tlog_tiles::check_tree(&proof, self.size, root, earlier.size, Hash(earlier.root.0))
                .ok()?;
        }
        Some(TreeHead { size: self.size, root: root.into() })
    }

    pub fn prove(&self, index: u64) -> Option<RecordProof> {
        tlog_tiles::prove_record(self.size, index, self).ok()
    }
}

/// The row that holds a stored hash, and the hash's place in it.
fn locate(stored: u64) -> (u64, usize) {
    let (level, n) = tlog_tiles::split_stored_hash_index(stored);
    (((n + 1) << level) - 1, level.into())
}

impl HashReader for MerkleTree {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, Error> {
        let read = |stored: &u64| {
            let (row, place) = locate(*stored);
            self.rows.get(&row)?.as_chunks::<HASH_SIZE>().0.get(place).copied().map(Hash)
        };
        indexes.iter().map(read).collect::<Option<_>>().ok_or(Error::MalformedHash)
    }
}

/// Notes which rows are asked for, since a [`HashReader`] cannot wait for a database.
#[derive(Default)]
struct MerkleRowCollector(RefCell<BTreeSet<u64>>);

impl HashReader for MerkleRowCollector {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, Error> {
        self.0.borrow_mut().extend(indexes.iter().map(|stored| locate(*stored).0));
        Err(Error::MalformedHash)
    }
}
