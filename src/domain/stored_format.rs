//! Domain types are the stored format, and some names are inputs of digests. These tests fail if a
//! rename reaches either. Add lines to the files in `tests/stored`, and never change one.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use strum::VariantNames;

use super::{
    action::Target,
    activity::Trace,
    approval::{Approval, ApprovalPolicy, State, action_digest, equivalence_digest},
    authorization::{
        client::Client,
        family::Family,
        token::{AccessToken, RefreshToken},
    },
    classification::Classification,
    connection::{Connection, ConnectionKind},
    credential::ConfiguredToken,
    digest::{Digest, DigestKey},
    fixtures::{action, connection, entropy, mount, now, rule, tool, user},
    id::CallId,
    json::to_text,
    jwt::{
        Algorithm,
        identity::Identity,
        issuer::{Issuer, Sovereign},
    },
    ledger::{
        entry::{ConnectionState, Entry, Event, NoteMark, salt},
        receipt::Receipt,
    },
    name::{Principal, TenantName},
    note::{
        change::ChangeDigest,
        confidential_folders::Member,
        history::{Current, History},
        location::Views,
        policy::{Content, NotePolicy},
        repeat::{FirstResult, IdempotencyKey},
        write::{Scene, Write, Written},
    },
    policy::{Override, Policy, Provisions, rule::Effect},
    scope::Scopes,
    session::{Guesses, Session, Source, device_token},
    sink::health::Health,
    tool::Tool,
    upstream::pins::Pins,
    user::User,
    verdict::Verdict,
    workflow::{Proposal, Workflow},
    zone::Zones,
};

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
            "approval_states" => rewritten::<Vec<State>>,
            "connection" => rewritten::<Connection>,
            "connection_kinds" => rewritten::<Vec<ConnectionKind>>,
            "connection_trace" => rewritten::<Trace>,
            "entry" => rewritten::<Entry>,
            "folder_member" => rewritten::<Member>,
            "idempotency_key" => rewritten::<FirstResult>,
            "note_history" => rewritten::<History>,
            "oauth_client" => rewritten::<Client>,
            "oauth_family" => rewritten::<Family>,
            "oauth_token" => rewritten::<AccessToken>,
            "pins" => rewritten::<Pins>,
            "proposal" => rewritten::<Proposal>,
            "receipt" => rewritten::<Receipt>,
            "replica" => rewritten::<Views>,
            "session" => rewritten::<Session>,
            "sink_health" => rewritten::<Health>,
            "targets" => rewritten::<Vec<Target>>,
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
        default_classification: Classification::Internal,
        confidential_folders: vec!["Clients".parse().unwrap()],
        note_bytes: 1000,
        displaced: Arc::default(),
    }
}

/// All that goes into a tenant's `policy_hash`.
fn settings() -> String {
    let layer = Provisions {
        overrides: vec![("*".parse().unwrap(), Override::default())],
        rules: vec![rule("a", "true", Effect::Refuse), rule("b", "true", Effect::RequireApproval)],
    };
    let issuer = Issuer {
        url: "https://id.example.org".into(),
        audiences: None,
        algorithms: vec![Algorithm::EdDsa],
        claims: BTreeMap::new(),
        default_scopes: Scopes::all(),
        sovereign: vec![Sovereign { subject: "s".into(), client: "c".into() }],
    };
    let policy = Policy { own: layer.clone(), binding: layer };
    let (mount, approvals) = (mount("files", "files_"), ApprovalPolicy::default());
    to_text(&(Zones::default(), note_policy(), mount, policy, approvals, issuer))
}

fn change_digest(key: &DigestKey) -> Digest {
    let holding = |text: &str| {
        let note = note_policy().classify("Plan.md".parse().unwrap(), Content::Text(text.into()));
        let notes = [(note.path.clone(), Some(Arc::new(Current { note, modified: now() })))];
        Scene { notes: notes.into(), ..Scene::default() }
    };
    let edit = r#"{"path": "Plan.md", "old": "two", "new": "2"}"#;
    let edit = Write::Edit(serde_json::from_str(edit).unwrap());
    let [before, after] = ["# A\none\ntwo\nthree\n", "# A\none\n2\nthree\n"].map(holding);
    ChangeDigest::of(key, &edit, &before, &after).0
}

#[test]
fn every_keyed_digest_keeps_its_value() {
    let (key, tenant, ada) = (&DigestKey::new(&[7; 32]), &TenantName::default(), &user("ada"));
    let arguments = r#"{"idempotency_key": "k", "n": 2.0}"#;
    let call = action(connection("chat"), tool(&Policy::default()), arguments);
    let built_in = r#"[{"name": "capture", "inputSchema": {"properties": {}}}]"#;
    let built_in = Tool::built_in(&super::tool::Source::Brain, built_in, &Policy::default());
    let built_in = action(connection("chat"), built_in.unwrap().remove(0), "{}");
    let jwt = Identity { issuer: "i".into(), subject: "s".into(), client: "c".into() };
    let token = ConfiguredToken::for_agent(&"0123456789abcdef".repeat(2).into()).unwrap();
    let (path, idempotency) = ("Plan.md".parse().unwrap(), IdempotencyKey::of(&call, key).unwrap());
    let path_hash = NoteMark::path_hash(key, tenant, &path);
    let written = Written { path, classification: Classification::Public, revision: path_hash };
    let counters = |source| {
        to_text(&Vec::from_iter(
            Guesses::at("ada", Some(ada), source, key).iter().map(|it| it.counter),
        ))
    };
    let state = ConnectionState::new(&Principal::server(), &connection("chat"), key);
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
        ("address_counters", counters(Source::Address("192.0.2.1"))),
        ("session_counters", counters(Source::Session)),
        ("device_token", device_token(ada, "1", key)),
        ("connection_settings", state.settings_hash.to_string()),
        ("policy_settings", settings()),
    ];
    let found: String = values.iter().map(|(name, value)| format!("{name} {value}\n")).collect();
    assert!(found == DIGESTS, "they are now:\n{found}");
}
