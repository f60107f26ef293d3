//! Values for unit tests in every layer.

use std::{sync::Arc, time::Duration};

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, value::to_raw_value};

use super::{
    action::{Action, Arguments},
    caller::{Authority, Caller, Version},
    classification::Classification,
    connection::{Connection, ConnectionKind},
    digest::Digest,
    id::ConnectionId,
    json::{Json, JsonLimits},
    name::TenantName,
    policy::{
        Policy,
        risk::Risk,
        rule::{Effect, Rule},
    },
    time::Time,
    tool::Tool,
    upstream::{
        catalog::{Catalog, Definition, Definitions},
        mount::{Mount, Pinning},
        pins::Pins,
    },
    user::{Role, User},
    zone::Zones,
};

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
    let authority = Authority::new(TenantName::default(), Version(1), connection);
    Arc::new(Caller::admit(authority, &Zones::default(), now()).unwrap())
}

pub fn action(connection: Connection, tool: Tool, arguments: &str) -> Action {
    Action::new(caller(connection), Arc::new(tool), Arc::new(Arguments::new(json(arguments))))
}

/// A rule for every tool.
pub fn rule(name: &str, when: &str, then: Effect) -> Arc<Rule> {
    Arc::new(Rule::compile(name.parse().unwrap(), "*".parse().unwrap(), when, then).unwrap())
}

pub fn mount(upstream: &str, prefix: &str) -> Mount {
    Mount {
        upstream: upstream.parse().unwrap(),
        prefix: prefix.parse().unwrap(),
        classification: Classification::Internal,
        default_risk: Risk::Destructive,
        pinning: Pinning::Enforce,
        timeout: Duration::from_secs(120),
    }
}

/// By their member `key`.
pub fn definitions(key: &str, listed: impl IntoIterator<Item = Value>) -> Definitions {
    let read = |one| Definition::read(to_raw_value(&one).unwrap(), key).unwrap();
    listed.into_iter().map(read).collect()
}

/// The pins after first contact with an upstream that has these tools.
pub fn pins(tools: impl IntoIterator<Item = Value>) -> Pins {
    let catalog = Catalog { tools: definitions("name", tools), ..Catalog::default() };
    Pins::after_sighting(None, &catalog, Pinning::Enforce).0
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
