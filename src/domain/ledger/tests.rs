use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};

use super::checkpoint::{Checkpoint, CheckpointError, CheckpointOrigin, VerifierKey};
use super::head::{LedgerHead, LedgerRow};
use super::merkle_tree::{MerkleTree, TreeHead};
use super::receipt::{ProvenEntry, Receipt};
use super::receipt_error::ReceiptError;
use super::verify::{LedgerVerifier, VerifyError, VerifyReport};
use super::verify_chain::{ChainError, ChainVerifier};
use crate::domain::primitives::Digest;
use crate::domain::testing::fuzz;

fn signing_key() -> SigningKey {
    SigningKey::from_bytes(&[7; 32])
}

fn key() -> VerifierKey {
    VerifierKey::of("ab12", &signing_key().verifying_key()).unwrap()
}

fn id(number: u8) -> String {
    format!("00000000-0000-7000-8000-{number:012}")
}

struct Log {
    origin: CheckpointOrigin,
    rows: Vec<LedgerRow>,
    heads: Vec<TreeHead>,
}

impl Log {
    fn of(tenant: &str, events: impl IntoIterator<Item = Value>) -> Self {
        let (mut head, mut rows, mut heads) =
            (LedgerHead::default(), vec![], vec![TreeHead::default()]);
        for (index, event) in (0..).zip(events) {
            let mut entry = json!({
                "v": 1, "index": index, "prev_hash": head.last_hash(), "tenant": tenant,
                "time": "2026-01-01T00:00:00.000Z", "connection": id(9), "principal": "key:chat",
                "zone": "us-nexus", "tool": "brain_delete",
            });
            entry.as_object_mut().unwrap().extend(event.as_object().unwrap().clone());
            let line = entry.to_string().into_bytes();
            rows.push(LedgerRow { index, hashes: head.push(&line), line, key: Default::default() });
            heads.push(head.tree_head());
        }
        let origin =
            CheckpointOrigin { install: "ab12".into(), tenant: tenant.parse().unwrap(), epoch: 1 };
        Self { origin, rows, heads }
    }

    /// Two such logs share their entries before `fork`.
    fn forking(size: u64, fork: u64) -> Self {
        Self::of("acme", (0..size).map(|index| json!({"event": "any", "forked": index >= fork})))
    }

    fn tree(&self, size: u64, earlier: u64, indexes: &[u64]) -> MerkleTree {
        let rows = MerkleTree::rows_needed(size, earlier, indexes).into_iter();
        MerkleTree::new(size, rows.map(|row| (row, self.rows[row as usize].hashes.clone())))
    }

    fn note(&self, size: usize) -> String {
        let checkpoint = Checkpoint { origin: self.origin.clone(), head: self.heads[size] };
        key().note(&checkpoint.text(), &signing_key().sign(checkpoint.text().as_bytes())).unwrap()
    }

    fn entry(&self, index: u64) -> ProvenEntry {
        let size = self.rows.len();
        let (row, tree) = (&self.rows[index as usize], self.tree(size as u64, 0, &[index]));
        ProvenEntry::new(row, &tree, &self.heads[size], &self.note(size)).unwrap()
    }

    fn summary(&self, indexes: &[u64]) -> Result<String, ReceiptError> {
        summary(indexes.iter().map(|index| self.entry(*index)).collect())
    }

    fn lines(&self, span: std::ops::Range<usize>) -> Vec<Vec<u8>> {
        self.rows[span].iter().map(|row| row.line.clone()).collect()
    }

    fn checkpoint_line(&self, size: usize) -> Vec<Vec<u8>> {
        let line = json!({"event": "checkpoint", "tenant": "acme", "note": self.note(size)});
        vec![line.to_string().into_bytes()]
    }
}

fn summary(entries: Vec<ProvenEntry>) -> Result<String, ReceiptError> {
    Receipt { salt: Digest::default(), request_salt: None, entries }
        .verify(&[key()])
        .map(|summary| summary.to_string())
}

fn examine(parts: &[Vec<Vec<u8>>]) -> Result<VerifyReport, VerifyError> {
    let mut verifier = LedgerVerifier::new(vec![key()]);
    parts.concat().iter().try_for_each(|line| verifier.line(line))?;
    verifier.conclude()
}

fn approvals(tenant: &str) -> Log {
    let decided = |approval, decision| json!({"event": "approval.decided", "approval": id(approval), "decision": decision, "by": "ada"});
    Log::of(
        tenant,
        [
            json!({"event": "call.held", "call": id(1), "approval": id(50)}),
            decided(50, "APPROVE"),
            decided(51, "APPROVE"),
            json!({"event": "call.allowed", "call": id(2), "approval": id(50)}),
            json!({"event": "call.allowed", "call": id(3)}),
            json!({"event": "call.finished", "call": id(2), "outcome": "error"}),
            json!({"event": "call.finished", "call": id(3), "outcome": "ok"}),
        ],
    )
}

#[test]
fn a_tree_of_any_size_proves_each_entry_and_extends_each_earlier_one() {
    let log = Log::forking(18, 18);
    for size in 1..=18 {
        for index in 0..size {
            let tree = log.tree(size, index, &[index]);
            let head = tree.head_after(&log.heads[index as usize]).unwrap();
            assert_eq!(head, log.heads[size as usize]);
            assert!(head.holds(index, &log.rows[index as usize].line, &tree.prove(index).unwrap()));
        }
    }
}

#[test]
fn a_tree_does_not_extend_a_history_that_it_left() {
    let (signed, rewritten) = (Log::forking(12, 12), Log::forking(12, 5));
    for earlier in 0..=12 {
        let head = rewritten.tree(12, earlier, &[]).head_after(&signed.heads[earlier as usize]);
        assert_eq!(head.is_some(), earlier <= 5);
    }
}

#[test]
fn a_receipt_among_a_billion_entries_needs_under_a_hundred_rows() {
    assert!(
        MerkleTree::rows_needed(1_000_000_007, 999_999_001, &[123_456_789, 123_456_790]).len()
            < 100
    );
}

#[test]
fn a_checkpoint_opens_only_unchanged_and_under_its_own_key() {
    let mut log = Log::forking(3, 3);
    let note = log.note(3);
    assert_eq!(Checkpoint::open(&note, &[key()]).unwrap().head, log.heads[3]);
    let witnessed = format!("{note}— witness.example AAAAAAAA\n");
    assert!(Checkpoint::open(&witnessed, &[key()]).is_ok());
    let shorter = note.replace("\n3\n", "\n2\n");
    assert_eq!(Checkpoint::open(&shorter, &[key()]), Err(CheckpointError::Forged));
    let other = VerifierKey::of("ab12", &SigningKey::from_bytes(&[8; 32]).verifying_key()).unwrap();
    assert_eq!(Checkpoint::open(&note, &[other]), Err(CheckpointError::OtherKey));
    log.origin.install = "cd34".into();
    assert_eq!(Checkpoint::open(&log.note(3), &[key()]), Err(CheckpointError::OtherInstall));
}

#[test]
fn a_receipt_tells_who_asked_who_approved_and_what_came_of_it() {
    let log = approvals("acme");
    let summary = log.summary(&[1, 3, 5]).unwrap();
    for part in ["key:chat", "us-nexus", "brain_delete", "approved by ada", "ran and failed"] {
        assert!(summary.contains(part), "{summary}");
    }
    assert!(log.summary(&[0, 1]).unwrap().contains("This call ran nothing"));
    assert!(log.summary(&[1, 3]).unwrap().contains("no outcome"));
}

#[test]
fn a_receipt_stitched_from_true_entries_is_refused() {
    let log = approvals("acme");
    for (indexes, fault) in [
        (&[1, 3, 6][..], ReceiptError::Unrelated(6)),
        (&[1, 3, 4], ReceiptError::Unrelated(4)),
        (&[2, 3, 5], ReceiptError::Unrelated(2)),
        (&[1, 4, 6], ReceiptError::Unrelated(1)),
        (&[0, 1, 5], ReceiptError::Unrelated(5)),
        (&[3, 5], ReceiptError::NoDecision),
        (&[4, 6, 6], ReceiptError::OutOfOrder(6)),
        (&[6], ReceiptError::NoCall),
        (&[], ReceiptError::NoCall),
    ] {
        assert_eq!(log.summary(indexes), Err(fault), "{indexes:?}");
    }
    let mut restored = approvals("acme");
    restored.origin.epoch = 2;
    for other in [approvals("globex"), restored] {
        assert_eq!(summary(vec![log.entry(4), other.entry(6)]), Err(ReceiptError::OtherLedger(6)));
    }
}

#[test]
fn a_sinks_file_may_repeat_entries_exactly_and_an_export_may_not() {
    let (log, other) = (Log::forking(9, 9), Log::forking(9, 4));
    let (early, late) = (log.checkpoint_line(7), log.checkpoint_line(3));
    let file = examine(&[log.lines(0..5), early, late.clone(), log.lines(2..9)]).unwrap();
    assert_eq!((file.head.size(), file.covered, file.repeats), (9, Some(7), 3));

    let misplaced = |found| VerifyError::Break(ChainError::OutOfPlace { expected: 5, found });
    assert_eq!(examine(&[log.lines(0..5), log.lines(2..9)]).unwrap_err(), misplaced(2));
    assert_eq!(examine(&[log.lines(0..5), late, other.lines(4..9)]).unwrap_err(), misplaced(4));
}

#[test]
fn a_rewritten_ledger_is_narrowed_to_the_span_between_two_checkpoints() {
    let (signed, rewritten) = (Log::forking(9, 9), Log::forking(9, 5));
    let file = [rewritten.lines(0..9), signed.checkpoint_line(4), signed.checkpoint_line(8)];
    let finding = VerifyError::Rewritten { first: 4, last: 7, origin: signed.origin };
    assert_eq!(examine(&file).unwrap_err(), finding);
}

fn receipt_text() -> String {
    let log = approvals("acme");
    let entries = [1, 3, 5].map(|index| log.entry(index)).into();
    json!(Receipt { salt: Digest::default(), request_salt: None, entries }).to_string()
}

proptest::proptest! {
    #![proptest_config(fuzz::config())]

    #[test]
    fn fuzzed_receipts_verify_only_with_the_lines_that_were_signed(text in fuzz::mangled(&[&receipt_text()])) {
        if let Ok(receipt) = serde_json::from_str::<Receipt>(&text) && receipt.verify(&[key()]).is_ok() {
            let signed = approvals("acme").lines(0..7);
            for entry in json!(receipt)["entries"].as_array().unwrap() {
                assert!(signed.contains(&entry["line"].as_str().unwrap().into()));
            }
        }
    }
}

#[test]
fn a_line_needs_its_header_and_may_have_values_that_only_a_newer_version_knows() {
    let zeros = Digest::default();
    let verify = |rest: &str| {
        ChainVerifier::default()
            .line(format!(r#"{{"index":0,"prev_hash":"{zeros}",{rest}}}"#).as_bytes())
            .map(drop)
    };
    let newer = r#""outcome":"late","decision":"DEFER","notes":[{"classification":"secret"}]"#;
    assert_eq!(verify(&format!(r#""v":1,"tenant":"acme",{newer}"#)), Ok(()));
    assert_eq!(verify(r#""v":1,"event":"call.held""#), Err(ChainError::Unreadable(0)));
    assert_eq!(verify(r#""v":2,"tenant":7"#), Err(ChainError::NewerFormat(0, 2)));
}
