//! Domain types are the stored format, and some names are inputs of digests. These tests fail if a
//! rename reaches either. Add lines to the files in `tests/stored`, and never change one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use strum::VariantNames;

use super::fixtures::{action, connection, entropy, mount, now, rule, tool, user};
use crate::domain::access::{Classification, Mark, Scopes, Zones};
use crate::domain::approvals::{
    Approval, ApprovalPolicy, ApprovalState, Proposal, StandingApproval, Workflow, action_digest,
    equivalence_digest, request_salt, standing_scope,
};
use crate::domain::identity::jwt::{JwtAlgorithm, JwtIdentity};
use crate::domain::identity::{
    ConfiguredToken, Connection, ConnectionKind, ConsoleSession, JwtIssuer, SignInAttemptLimit,
    SignInSource, SovereignSubject, User, device_token, {Person, PersonLimits},
};
use crate::domain::ledger::{
    ConnectionEntryFields, ConnectionRecentUse, Event, LedgerEntry, NoteRef, Receipt, salt,
};
use crate::domain::notes::write::{LoadedNotes, NoteWrite, WrittenNote};
use crate::domain::notes::{
    ConfidentialFolderNote, CurrentNote, IdempotencyKey, IdempotencyRecord, LoggedChange,
    NoteChangeDigest, NoteContent, NoteHistory, NotePolicy, ReplicaReport,
};
use crate::domain::oauth::{AccessToken, OAuthClient, RefreshToken, TokenFamily};
use crate::domain::primitives::{
    ApprovalId, CallId, Digest, DigestKey, Principal, TenantName, to_text,
};
use crate::domain::sinks::SinkHealth;
use crate::domain::tools::policy::{Policy, RuleEffect, ToolOverride, ToolPolicyLayer};
use crate::domain::tools::upstream::Pins;
use crate::domain::tools::{CallTarget, Tool, Verdict};

const RECORDS: &str =
    include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/records.txt"));
const DIGESTS: &str =
    include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/digests.txt"));

fn rewritten<T: Serialize + DeserializeOwned>(record: &str) -> String {
    to_text(&serde_json::from_str::<T>(record).expect(record))
}

#[test]
fn every_kind_of_record_is_read_and_written_back_byte_for_byte() {
    for (kind, record) in RECORDS.lines().map(|line| line.split_once(' ').unwrap()) {
        let rewrite = match kind {
            "approval" => rewritten::<Approval>,
            "approval_states" => rewritten::<Vec<ApprovalState>>,
            "connection" => rewritten::<Connection>,
            "connection_kinds" => rewritten::<Vec<ConnectionKind>>,
            "connection_trace" => rewritten::<ConnectionRecentUse>,
            "entry" => rewritten::<LedgerEntry>,
            "folder_member" => rewritten::<ConfidentialFolderNote>,
            "idempotency_key" => rewritten::<IdempotencyRecord>,
            "mark" => rewritten::<Mark>,
            "note_change" => rewritten::<LoggedChange>,
            "note_history" => rewritten::<NoteHistory>,
            "oauth_client" => rewritten::<OAuthClient>,
            "oauth_family" => rewritten::<TokenFamily>,
            "oauth_token" => rewritten::<AccessToken>,
            "person" => rewritten::<Person>,
            "person_limits" => rewritten::<PersonLimits>,
            "pins" => rewritten::<Pins>,
            "proposal" => rewritten::<Proposal>,
            "receipt" => rewritten::<Receipt>,
            "replica" => rewritten::<ReplicaReport>,
            "session" => rewritten::<ConsoleSession>,
            "sink_health" => rewritten::<SinkHealth>,
            "standing_approval" => rewritten::<StandingApproval>,
            "targets" => rewritten::<Vec<CallTarget>>,
            "user" => rewritten::<User>,
            "verdicts" => rewritten::<Vec<Verdict>>,
            "workflow" => rewritten::<Workflow>,
            unknown => panic!("no type is stored as {unknown}"),
        };
        assert_eq!(rewrite(record), record);
    }
}

#[test]
fn every_event_has_a_pinned_line() {
    for event in Event::VARIANTS {
        assert!(RECORDS.contains(&format!(r#""event":"{event}""#)), "{event}");
    }
}

fn note_policy() -> NotePolicy {
    NotePolicy {
        confidential_tags: Vec::new(),
        attachments: false,
        secrets: None,
        default_classification: Classification::Internal,
        confidential_folders: vec!["Clients".parse().unwrap()],
        note_bytes: 1000,
        displaced: Arc::default(),
    }
}

/// All that goes into a tenant's `policy_hash`.
fn settings() -> String {
    let layer = ToolPolicyLayer {
        overrides: vec![("*".parse().unwrap(), ToolOverride::default())],
        rules: vec![
            rule("a", "true", RuleEffect::Refuse),
            rule("b", "true", RuleEffect::RequireApproval),
        ],
    };
    let issuer = JwtIssuer {
        url: "https://id.example.org".into(),
        audiences: None,
        algorithms: vec![JwtAlgorithm::EdDsa],
        claims: BTreeMap::new(),
        default_scopes: Scopes::all(),
        groups_claim: None,
        unmatched: Default::default(),
        sovereign: vec![SovereignSubject { subject: "s".into(), client: "c".into() }],
    };
    let policy =
        Policy { flow: Default::default(), secrets: None, own: layer.clone(), global: layer };
    let (mount, approvals) = (mount("files", "files_"), ApprovalPolicy::default());
    to_text(&(Zones::default(), note_policy(), mount, policy, approvals, issuer))
}

fn change_digest(key: &DigestKey) -> Digest {
    let holding = |text: &str| {
        let note =
            note_policy().classify("Plan.md".parse().unwrap(), NoteContent::Text(text.into()));
        let notes = [(note.path.clone(), Some(Arc::new(CurrentNote { note, modified: now() })))];
        LoadedNotes { notes: notes.into(), ..LoadedNotes::default() }
    };
    let edit = r#"{"path": "Plan.md", "old": "two", "new": "2"}"#;
    let edit = NoteWrite::Edit(serde_json::from_str(edit).unwrap());
    let [before, after] = ["# A\none\ntwo\nthree\n", "# A\none\n2\nthree\n"].map(holding);
    NoteChangeDigest::of(key, &edit, &before, &after).0
}

#[test]
fn every_keyed_digest_keeps_its_value() {
    let (key, tenant, ada) = (&DigestKey::new(&[7; 32]), &TenantName::default(), &user("ada"));
    let arguments = r#"{"idempotency_key": "k", "n": 2.0}"#;
    let call = action(connection("chat"), tool(&Policy::default()), arguments);
    let built_in = r#"[{"name": "capture", "inputSchema": {"properties": {}}}]"#;
    let built_in =
        Tool::built_in(&crate::domain::tools::ToolSourceId::Brain, built_in, &Policy::default());
    let built_in = action(connection("chat"), built_in.unwrap().remove(0), "{}");
    let jwt = JwtIdentity { issuer: "i".into(), subject: "s".into(), client: "c".into() };
    let token = ConfiguredToken::for_agent(&"0123456789abcdef".repeat(2).into()).unwrap();
    let (path, idempotency) = ("Plan.md".parse().unwrap(), IdempotencyKey::of(&call, key).unwrap());
    let path_hash = NoteRef::path_hash(key, tenant, &path);
    let written = WrittenNote {
        path,
        classification: Classification::Public,
        revision: path_hash,
        moved: None,
    };
    let counters = |source| {
        to_text(&Vec::from_iter(
            SignInAttemptLimit::at("ada", Some(ada), source, key).iter().map(|it| it.counter),
        ))
    };
    let state = ConnectionEntryFields::new(&Principal::server(), &connection("chat"), key);
    let refresh = RefreshToken::first([1; 16], [2; 32]).successor(key, 2);

    let values = [
        ("action", action_digest(key, &call).to_string()),
        ("built_in_action", action_digest(key, &built_in).to_string()),
        ("equivalent_action", equivalence_digest(key, &call, &[]).to_string()),
        ("change", change_digest(key).to_string()),
        ("salt", salt(key, CallId::new(now(), entropy("call"))).to_string()),
        ("note_path", path_hash.to_string()),
        ("jwt_credential", jwt.credential(tenant, key).to_string()),
        ("jwt_principal", jwt.principal().to_string()),
        ("static_token", token.stored_digest(key).to_string()),
        ("refresh_token", refresh.digest().to_string()),
        ("idempotency_key", idempotency.id.to_string()),
        ("idempotent_call", to_text(&idempotency.remember(written, now()))),
        ("address_counters", counters(SignInSource::Address("192.0.2.1"))),
        ("session_counters", counters(SignInSource::Session)),
        ("device_token", device_token(ada, "1", key)),
        ("connection_settings", state.settings_hash.to_string()),
        ("policy_settings", settings()),
        ("standing_scope", standing_scope(key, &call).to_string()),
        ("request_salt", request_salt(key, ApprovalId::new(now(), entropy("request"))).to_string()),
    ];
    let found: String = values.iter().map(|(name, value)| format!("{name} {value}\n")).collect();
    assert!(found == DIGESTS, "they are now:\n{found}");
}
