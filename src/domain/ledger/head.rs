use tlog_tiles::{HASH_SIZE, Hash, node_hash, record_hash};

use super::checkpoint::MAX_SIZE;
use super::entry::{Event, FORMAT_VERSION, LedgerEntry};
use super::lookup_key::LedgerLookupKey;
use super::merkle_tree::TreeHead;
use crate::domain::primitives::{Digest, TenantName, Time, to_text};

/// An entry as it is stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LedgerRow {
    pub index: u64,
    pub line: Vec<u8>,
    /// The tree hashes that this entry completes, leaf first: hash `n` of `level` is in row
    /// `((n + 1) << level) - 1` at offset `32 * level`. Proofs need only these, not the lines.
    pub hashes: Vec<u8>,
    pub key: LedgerLookupKey,
}

/// All that is needed to extend a ledger: its size, its last hash and the roots of its full subtrees.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LedgerHead {
    size: u64,
    last: Digest,
    peaks: Vec<Hash>,
}

impl LedgerHead {
    /// The rows whose hashes [`LedgerHead::restore`] needs, in order.
    pub fn peak_rows(size: u64) -> Vec<u64> {
        let levels = (0..u64::BITS).rev().filter(|level| size >> level & 1 == 1);
        levels.map(|level| (size >> level << level) - 1).collect()
    }

    /// `None` if a row is missing or its hashes are damaged.
    pub fn restore(size: u64, peak_hashes: &[Vec<u8>]) -> Option<Self> {
        let top = |hashes: &Vec<u8>| hashes.last_chunk::<HASH_SIZE>().copied().map(Hash);
        let peaks: Vec<_> = peak_hashes.iter().map(top).collect::<Option<_>>()?;
        let last = match peak_hashes.last() {
            Some(hashes) => Digest(*hashes.first_chunk()?),
            None => Digest::default(),
        };
        (peaks.len() == size.count_ones() as usize).then_some(Self { size, last, peaks })
    }

    /// `None` unless there is one peak for each full subtree.
    pub fn from_peaks(size: u64, last: Digest, peaks: &[Digest]) -> Option<Self> {
        let peaks = Vec::from_iter(peaks.iter().map(|peak| Hash(peak.0)));
        (peaks.len() == size.count_ones() as usize && size <= MAX_SIZE).then_some(Self {
            size,
            last,
            peaks,
        })
    }

    /// The roots of its full subtrees, largest first.
    pub fn peaks(&self) -> Vec<Digest> {
        self.peaks.iter().map(|peak| Digest(peak.0)).collect()
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The hash of the last line, or zeros in an empty ledger.
    pub fn last_hash(&self) -> Digest {
        self.last
    }

    pub fn tree_head(&self) -> TreeHead {
        let root = self.peaks.iter().copied().rev().reduce(|right, left| node_hash(left, right));
        root.map_or_else(TreeHead::default, |root| TreeHead { size: self.size, root: root.into() })
    }

    pub fn append(&mut self, tenant: &TenantName, time: Time, event: Event) -> LedgerRow {
        let (index, prev_hash, key) = (self.size, self.last, event.index_key());
        let entry = LedgerEntry {
            v: FORMAT_VERSION,
            index,
            prev_hash,
            time,
            tenant: tenant.clone(),
            event,
        };
        let line = to_text(&entry).into_bytes();
        LedgerRow { index, hashes: self.push(&line), line, key }
    }

    /// The head after further rows, from their stored hashes alone. `None` if any are damaged.
    pub fn followed_by<'a>(&self, rows: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let mut head = self.clone();
        for hashes in rows {
            head.peaks
                .truncate(head.peaks.len().saturating_sub(head.size.trailing_ones() as usize));
            head.peaks.push(Hash(*hashes.last_chunk()?));
            (head.size, head.last) = (head.size + 1, Digest(*hashes.first_chunk()?));
        }
        Some(head)
    }

    /// Adds a line, and returns the hashes that it completes.
    pub fn push(&mut self, line: &[u8]) -> Vec<u8> {
        let mut hash = record_hash(line);
        let mut completed = hash.0.to_vec();
        self.last = Digest(hash.0);
        let kept = self.peaks.len().saturating_sub(self.size.trailing_ones() as usize);
        for left in self.peaks.drain(kept..).rev() {
            hash = node_hash(left, hash);
            completed.extend(hash.0);
        }
        self.peaks.push(hash);
        self.size += 1;
        completed
    }
}

#[cfg(test)]
mod tests {
    use tlog_tiles::{Error, HashReader, stored_hashes};

    use super::*;

    struct Flat(Vec<Hash>);

    impl HashReader for Flat {
        fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, Error> {
            Ok(indexes.iter().map(|index| self.0[*index as usize]).collect())
        }
    }

    #[test]
    fn a_head_restored_at_any_size_completes_the_hashes_that_tlog_does() {
        let (mut reference, mut rows) = (Flat(Vec::new()), Vec::<Vec<u8>>::new());
        for size in 0..70_u64 {
            let peaks: Vec<_> =
                LedgerHead::peak_rows(size).iter().map(|row| rows[*row as usize].clone()).collect();
            let line = size.to_string();
            let ours = LedgerHead::restore(size, &peaks).unwrap().push(line.as_bytes());
            let theirs = stored_hashes(size, line.as_bytes(), &reference).unwrap();
            assert_eq!(ours, theirs.iter().flat_map(|hash| hash.0).collect::<Vec<_>>());
            reference.0.extend(theirs);
            rows.push(ours);
        }
    }
}
