//! Values for unit tests in every layer.

use proptest::test_runner::{Config, RngSeed};

use super::{
    connection::{Connection, ConnectionKind},
    digest::Digest,
    id::ConnectionId,
    json::{Json, JsonLimits},
    time::Time,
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
