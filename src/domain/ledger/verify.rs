//! Checks a whole ledger against its chain and against checkpoints, in bounded memory.

use std::collections::{BTreeMap, VecDeque};

use super::checkpoint;
use super::checkpoint::{Checkpoint, CheckpointError, CheckpointOrigin, VerifierKey};
use super::head::{LedgerHead, LedgerRow};
use super::key_rotation::{KeyRotation, RotationError, TrustedKeys};
use super::start_line::StartLine;
use super::verify_chain::{ChainError, ChainVerifier};

/// How far back a sink's file may repeat itself, or a checkpoint in it may reach.
const RECENT_ENTRIES: usize = 16_384;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    #[error(transparent)]
    Break(#[from] ChainError),
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
    #[error(transparent)]
    Rotation(#[from] RotationError),
    #[error(
        "a file that starts at entry {start} does not join on to the {size} entries before it; give one ledger's files, all of them and in order, and after a restore none that was made since its backup"
    )]
    Disjoint { start: u64, size: u64 },
    #[error(
        "the checkpoint has {signed} entries, and the first file starts at entry {start}; give the archives before it too"
    )]
    BeforeStart { signed: u64, start: u64 },
    #[error("the entries below {0} are missing, and no entry says that they were pruned")]
    UnannouncedPruning(u64),
    #[error("the checkpoint is for another ledger: {0}")]
    OtherLedger(CheckpointOrigin),
    #[error(
        "the ledger was cut off at entry {size}: a checkpoint of {origin} has {signed} entries"
    )]
    CutOff { size: u64, signed: u64, origin: CheckpointOrigin },
    #[error(
        "the ledger was rewritten between entry {first} and entry {last}: it does not match a checkpoint of {origin}"
    )]
    Rewritten { first: u64, last: u64, origin: CheckpointOrigin },
    #[error(
        "the ledger lacks entries that a checkpoint of {origin} stands for, and says that it was restored \
         from a backup at entry {at}. If it was, give a checkpoint from before the backup or after the \
         restore; if not, it was rewritten"
    )]
    Lost { at: u64, origin: CheckpointOrigin },
}

/// What a verification that found no fault did establish.
#[derive(Debug, Default)]
pub struct VerifyReport {
    pub head: LedgerHead,
    /// The entries below this index were not there to be read.
    pub start: u64,
    /// How many entries the largest matching checkpoint stands for, if there was one.
    pub covered: Option<u64>,
    /// Entries that a sink got again, byte for byte.
    pub repeats: u64,
    /// Checkpoints that came too long after their entries to be compared.
    pub late_checkpoints: u64,
}

#[derive(Default)]
pub struct LedgerVerifier {
    verifier: ChainVerifier,
    keys: TrustedKeys,
    /// Signed notes whose key the ledger may have yet to announce.
    given: Vec<String>,
    /// Checkpoints whose entries are still to come, by size.
    awaited: BTreeMap<u64, Vec<Checkpoint>>,
    /// The heads before the current one, newest first.
    recent: VecDeque<LedgerHead>,
    /// Only a sink's file, which has checkpoint lines, may repeat entries.
    is_from_sink: bool,
    first_repeat: Option<ChainError>,
    so_far: VerifyReport,
}

impl LedgerVerifier {
    /// Without a key, checkpoints are compared but their signatures are not checked.
    pub fn new(keys: Vec<VerifierKey>) -> Self {
        Self { keys: TrustedKeys::new(keys), ..Self::default() }
    }

    /// Reads a checkpoint that was kept elsewhere. Its signature is checked last.
    pub fn take_note(&mut self, note: String) -> Result<Checkpoint, CheckpointError> {
        let checkpoint = Checkpoint::unauthenticated(&note)?;
        // A key that has signed it need not wait, and names a change better than a mismatch would.
        match self.open(&note) {
            Err(CheckpointError::OtherKey) => self.given.push(note),
            opened => drop(opened?),
        }
        Ok(checkpoint)
    }

    fn open(&self, note: &str) -> Result<Checkpoint, CheckpointError> {
        match self.keys.all() {
            [] => Checkpoint::unauthenticated(note),
            keys => Checkpoint::open(note, keys),
        }
    }

    /// Begins after the entries that `head` stands for, or checks that those are the ones read so far.
    pub fn start_at(&mut self, head: LedgerHead) -> Result<(), VerifyError> {
        let (start, size) = (head.size(), self.verifier.head().size());
        if size > 0 || start == 0 {
            return (head == *self.verifier.head())
                .then_some(())
                .ok_or(VerifyError::Disjoint { start, size });
        }
        if let Some(signed) = self.awaited.keys().next().filter(|signed| **signed < start) {
            return Err(VerifyError::BeforeStart { signed: *signed, start });
        }
        (self.verifier, self.so_far.start) = (ChainVerifier::after(head), start);
        self.settle()
    }

    /// For a rotation whose entry is not among those that are read.
    pub fn follow(&mut self, rotation: KeyRotation) -> Result<(), VerifyError> {
        Ok(self.keys.follow(rotation)?)
    }

    /// For a database, where nothing else could excuse a missing beginning.
    pub fn require_announced_start(&self) -> Result<(), VerifyError> {
        let start = self.so_far.start;
        (start <= self.verifier.pruned_below)
            .then_some(())
            .ok_or(VerifyError::UnannouncedPruning(start))
    }

    /// Requires that the ledger starts with the entries that `checkpoint` stands for.
    pub fn hold_to(&mut self, checkpoint: Checkpoint) -> Result<(), VerifyError> {
        let size = checkpoint.head.size;
        if size > self.verifier.head().size() {
            self.awaited.entry(size).or_default().push(checkpoint);
            return Ok(());
        }
        let Some(head) = self.head_at(size).map(LedgerHead::tree_head) else {
            self.so_far.late_checkpoints += 1;
            return Ok(());
        };
        let origin = checkpoint.origin;
        if self.verifier.tenant().is_some_and(|tenant| *tenant != origin.tenant) {
            return Err(VerifyError::OtherLedger(origin));
        }
        if head != checkpoint.head {
            self.require_no_restore_within(size, &origin)?;
            let first = self.so_far.covered.filter(|covered| *covered < size).unwrap_or(0);
            return Err(VerifyError::Rewritten { first, last: size.saturating_sub(1), origin });
        }
        self.so_far.covered = self.so_far.covered.max(Some(size));
        Ok(())
    }

    /// Takes the next row of a database.
    pub fn row(&mut self, row: &LedgerRow) -> Result<(), VerifyError> {
        self.verifier.row(row)?;
        self.settle()
    }

    /// Takes the next line of an export or of a sink's file.
    pub fn line(&mut self, line: &[u8]) -> Result<(), VerifyError> {
        let before = self.verifier.head().clone();
        match self.verifier.line(line) {
            Ok(_) => {
                self.recent.truncate(RECENT_ENTRIES - 1);
                self.recent.push_front(before);
                self.settle()
            }
            Err(fault @ ChainError::OutOfPlace { found, .. }) if self.is_repeat(found, line) => {
                self.first_repeat.get_or_insert(fault);
                self.so_far.repeats += 1;
                Ok(())
            }
            Err(fault) => {
                if let Some((head, rotations)) = StartLine::read(line) {
                    rotations.into_iter().try_for_each(|rotation| self.keys.follow(rotation))?;
                    return self.start_at(head);
                }
                let note = checkpoint::note_in_line(line).ok_or(fault)?;
                self.is_from_sink = true;
                self.hold_to(self.open(&note)?)
            }
        }
    }

    pub fn conclude(mut self) -> Result<VerifyReport, VerifyError> {
        if let Some(repeat) = self.first_repeat.take().filter(|_| !self.is_from_sink) {
            return Err(repeat.into());
        }
        self.keys.require_all_vouched()?;
        self.given.iter().try_for_each(|note| self.open(note).map(drop))?;
        let head = self.verifier.head().clone();
        match self.awaited.pop_last().and_then(|(_, mut largest)| largest.pop()) {
            None => Ok(VerifyReport { head, ..self.so_far }),
            Some(Checkpoint { origin, .. })
                if self.verifier.tenant().is_some_and(|tenant| *tenant != origin.tenant) =>
            {
                Err(VerifyError::OtherLedger(origin))
            }
            Some(Checkpoint { origin, head: signed }) => {
                self.require_no_restore_within(signed.size, &origin)?;
                Err(VerifyError::CutOff { size: head.size(), signed: signed.size, origin })
            }
        }
    }

    /// Names the likely cause of a mismatch. Anyone can write such an entry, so it is still a fault.
    fn require_no_restore_within(
        &self,
        size: u64,
        origin: &CheckpointOrigin,
    ) -> Result<(), VerifyError> {
        match self.verifier.last_restore() {
            Some(restore) if restore.index < size && restore.epoch > origin.epoch => {
                Err(VerifyError::Lost { at: restore.index, origin: origin.clone() })
            }
            _ => Ok(()),
        }
    }

    fn settle(&mut self) -> Result<(), VerifyError> {
        if let Some(rotation) = self.verifier.rotation.take() {
            self.keys.follow(*rotation)?;
        }
        let due = self.awaited.remove(&self.verifier.head().size());
        due.into_iter().flatten().try_for_each(|checkpoint| self.hold_to(checkpoint))
    }

    fn head_at(&self, size: u64) -> Option<&LedgerHead> {
        let now = self.verifier.head();
        match usize::try_from(now.size().checked_sub(size)?).ok()?.checked_sub(1) {
            None => Some(now),
            Some(back) => self.recent.get(back),
        }
    }

    fn is_repeat(&self, index: u64, line: &[u8]) -> bool {
        let head = self.head_at(index.saturating_add(1));
        head.is_some_and(|head| head.last_hash() == tlog_tiles::record_hash(line).into())
    }
}
