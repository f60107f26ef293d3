//! Values for unit tests in every layer.

use std::{sync::Arc, time::Duration};

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, value::to_raw_value};

use crate::domain::access::{AuthorityVersion, Classification};
use crate::domain::identity::{
    AdmissionRules, Caller, Connection, ConnectionKind, ConnectionSnapshot, Role, User,
};
use crate::domain::primitives::{ConnectionId, Digest, Json, JsonLimits, TenantName, Time};
use crate::domain::tools::policy::{Policy, Risk, Rule, RuleEffect};
use crate::domain::tools::upstream::{
    Definition, PinMode, Pins, UpstreamCatalog, UpstreamDefinitions, UpstreamMount,
};
use crate::domain::tools::{Action, Arguments, Tool};

/// Property tests run the same cases every time.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub fn now() -> Time {
    Time::from_millis(1_767_225_600_000)
}

pub fn json(text: &str) -> Json {
    Json::parse(text.as_bytes(), JsonLimits::default()).unwrap()
}

/// Bytes that differ by `name`, and only by it.
pub fn entropy(name: &str) -> [u8; 10] {
    *Digest::of(name).0.first_chunk().unwrap()
}

pub fn connection(name: &str) -> Connection {
    let id = ConnectionId::new(now(), entropy(name));
    Connection::new(id, name.parse().unwrap(), ConnectionKind::Key, Digest::of(name), now())
}

pub fn user(name: &str) -> User {
    User::new(name.parse().unwrap(), Role::Owner, now())
}

pub fn caller(connection: Connection) -> Arc<Caller> {
    let snapshot = ConnectionSnapshot::new(TenantName::default(), AuthorityVersion(1), connection);
    Arc::new(Caller::admit(snapshot, &AdmissionRules::default(), now()).unwrap())
}

pub fn action(connection: Connection, tool: Tool, arguments: &str) -> Action {
    Action::new(caller(connection), Arc::new(tool), Arc::new(Arguments::new(json(arguments))))
}

/// A rule for every tool.
pub fn rule(name: &str, when: &str, then: RuleEffect) -> Arc<Rule> {
    Arc::new(Rule::compile(name.parse().unwrap(), "*".parse().unwrap(), when, then).unwrap())
}

pub fn mount(upstream: &str, prefix: &str) -> UpstreamMount {
    UpstreamMount {
        clearance: Classification::Internal,
        untrusted: None,
        relay: None,
        upstream: upstream.parse().unwrap(),
        prefix: prefix.parse().unwrap(),
        classification: Classification::Internal,
        default_risk: Risk::Destructive,
        pinning: PinMode::Enforce,
        timeout: Duration::from_secs(120),
    }
}

/// By their member `key`.
pub fn definitions(key: &str, listed: impl IntoIterator<Item = Value>) -> UpstreamDefinitions {
    let read = |one| Definition::read(to_raw_value(&one).unwrap(), key).unwrap();
    listed.into_iter().map(read).collect()
}

/// The pins after first contact with an upstream that has these tools.
pub fn pins(tools: impl IntoIterator<Item = Value>) -> Pins {
    let catalog =
        UpstreamCatalog { tools: definitions("name", tools), ..UpstreamCatalog::default() };
    Pins::reconcile(None, &catalog, PinMode::Enforce).0
}

/// `files_read`, an internal upstream tool that only reads, and takes a number `n` and a `path`.
pub fn tool(policy: &Policy) -> Tool {
    let read = serde_json::json!({
        "name": "read",
        "annotations": {"readOnlyHint": true},
        "inputSchema": {"properties": {"n": {"type": "number"}, "path": {"type": "string"}}},
    });
    mount("files", "files_").entries(&pins([read]), policy).remove(0).1
}
