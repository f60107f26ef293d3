//! Commits to write, and the ledger that they leave.

use crate::adapters::sql::database::Database;
use crate::domain::identity::Connection;
use crate::domain::ledger::{
    CallDecisionRecord, CallEntryFields, ChainVerifier, ConnectionEntryFields, Event, LedgerEntry,
    LedgerRow,
};
use crate::domain::primitives::{CallId, Digest, DigestKey, Principal, TenantName};
use crate::domain::testing::fixtures::{connection, entropy, now};
use crate::domain::tools::{Door, Outcome, Verdict};
use crate::ports::store::{Change, Commit, LedgerReader};

pub fn acme() -> TenantName {
    "acme".parse().unwrap()
}

pub fn globex() -> TenantName {
    "globex".parse().unwrap()
}

/// The call is named after its tool, so that a test can tell the entries apart.
fn subject(call: &str) -> CallEntryFields {
    let Connection { id, principal, zone, .. } = connection("agent");
    let tool = call.to_owned();
    CallEntryFields {
        call: CallId::new(now(), entropy(call)),
        connection: id,
        principal,
        zone,
        tool,
    }
}

pub fn intent(call: &str) -> Commit {
    let attempt = CallDecisionRecord {
        confidential: false,
        held_notes: Vec::new(),
        flow: Vec::new(),
        subject: subject(call),
        verdict: Verdict::Allowed,
        door: Door::Mcp,
        rule: None,
        approval: None,
        completion: false,
        on_standing: false,
        tool_hash: Digest::of("tool"),
        policy_hash: Digest::of("policy"),
        arguments_hash: Digest::of(call),
    };
    Commit::of(
        &acme(),
        Event::CallAllowed { decision: attempt, deadline: now(), notes: Vec::new() },
    )
}

pub fn outcome(call: &str) -> Commit {
    let (subject, notes) = (subject(call), Vec::new());
    Commit::of(
        &acme(),
        Event::CallFinished {
            subject,
            outcome: Outcome::Ok,
            notes,
            more_notes: None,
            not_run: false,
        },
    )
}

pub fn saving(connection: &Connection) -> Commit {
    let state =
        ConnectionEntryFields::new(&Principal::server(), connection, &DigestKey::new(&[1; 32]));
    Commit::of(&acme(), Event::ConnectionChanged(state)).with(change(connection))
}

pub fn change(connection: &Connection) -> Change {
    Change::Connection(Box::new(connection.clone()))
}

pub fn in_globex(commit: Commit) -> Commit {
    Commit { tenant: globex(), ..commit }
}

/// The tenant's whole ledger, which must verify.
pub async fn verified(database: &Database, tenant: &TenantName) -> Vec<LedgerRow> {
    let rows = database.rows(tenant, 0, u32::MAX).await.unwrap();
    let mut verifier = ChainVerifier::default();
    rows.iter().for_each(|row| verifier.row(row).unwrap());
    rows
}

/// Each entry of the verified ledger, as its event and then its call.
pub async fn history(database: &Database, tenant: &TenantName) -> Vec<String> {
    let describe = |row: &LedgerRow| {
        let LedgerEntry { event, .. } = serde_json::from_slice(&row.line).unwrap();
        match event.subject() {
            Some(subject) => format!("{} {}", event.name(), subject.tool),
            None => event.name().to_owned(),
        }
    };
    verified(database, tenant).await.iter().map(describe).collect()
}
