//! Going from the last release to this version, and from this one to a later one.

use std::{env, fs, path::Path, process::Command};

use regex::Regex;
use serde_json::json;

use crate::{
    approvals::fixture::HeldCall,
    harness::{ChildUpstream, Database, FakeIssuer, Install, Mounted, assert_mentions, eventually},
};

/// These are as `tests/released/make-postgres` has them.
const TOKEN: &str = "5f0c7a1e9b3d48c6a2e4f8017d6b39c5";
const ISSUER: &str = "https://id.example.org";

async fn load_the_dump_of(release: &str) -> Database {
    let dump = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/released/{release}.postgres.sql"));
    let database = Database::postgres().await;
    database.execute(&fs::read_to_string(dump).unwrap()).await;
    // Its open request is to be as fresh as it was then.
    let extend = r#"UPDATE approvals SET lapses_at = 99999999999999,
        record = replace(record, '"expires_at":"20', '"expires_at":"50')"#;
    database.execute(extend).await;
    database
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn each_released_dump_keeps_its_pins_its_open_request_and_its_restrictions() {
    for release in ["0.1.0", "0.2.0"] {
        assert_opens_whole(load_the_dump_of(release).await).await;
    }
}

async fn assert_opens_whole(database: Database) {
    let (issuer, child) = (FakeIssuer::start().await, ChildUpstream::new());
    let config = format!(
        "signing_key = '{TOKEN}{TOKEN}'\ntoken = '{TOKEN}'\n{}jwks_uri = {}\n{}",
        issuer.config().replace(&issuer.url, ISSUER),
        issuer.metadata()["jwks_uri"],
        child.config("child"),
    );
    let install = Install::on(database, &config);
    assert_mentions(&install.succeeds("tool list").await, "child_chatter");
    let server = install.serve().await;

    let held_call = HeldCall::in_json(&install.list("approval list").await[0]);
    install
        .succeeds(&format!("approval approve {} --digest {}", held_call.id, held_call.digest))
        .await;
    held_call.run(&server.agent(TOKEN)).await.assert_allowed();
    assert_eq!(child.received("Héron"), 1);

    let alice =
        server.agent(&issuer.token(json!({"iss": ISSUER, "client_id": null, "cid": "chat"})));
    alice.call("brain_list", json!({})).await.assert_refused("not_granted");
    alice.read("Plan.md").await.assert_refused("not_granted");
    let connections = install.list("connection list").await;
    let newest = connections.as_array().unwrap().last().unwrap();
    assert_eq!((&newest["identity"]["client"], &newest["trust"]), (&json!("chat"), &json!(20)));
    assert!(install.ledger().await.iter().all(|entry| entry["event"] != "tool.changed"));
}

#[tokio::test]
#[ignore = "needs the released binary"]
async fn a_replica_of_the_last_release_serves_nothing_once_this_version_has_migrated() {
    let released = env::var("TEST_RELEASED_BINARY").expect("TEST_RELEASED_BINARY names a program");
    for mut install in [Install::on_sqlite(""), Install::new().await] {
        let current = install.use_binary(released.clone().into());
        let key = install.key("chat").await;
        let old = install.serve().await;
        old.agent(&key).capture("Before").await.assert_allowed();

        install.use_binary(current);
        let new = install.serve().await;
        let size = install.ledger().await.len();
        old.agent(&key).capture("Fenced").await.assert_refused("ledger_unavailable");
        assert_eq!(old.get("/readyz").await.status, 503);
        assert_eq!(install.ledger().await.len(), size);
        new.agent(&key).capture("After").await.assert_allowed();
    }
}

#[test]
#[ignore = "needs the released binary"]
fn every_command_and_option_of_the_last_release_is_still_there() {
    let released = env::var("TEST_RELEASED_BINARY").expect("TEST_RELEASED_BINARY names a program");
    let named = Regex::new(r"(?m)^  ([a-z][a-z-]+) |^ +(?:-\w, )?(--[a-z-]+)").unwrap();
    let (mut commands, mut seen) = (vec![Vec::<String>::new()], 0);
    while let Some(command) = commands.pop() {
        let [then, now] = [&released, env!("CARGO_BIN_EXE_doorward")].map(|binary| {
            let help = Command::new(binary).args(&command).arg("--help").output().unwrap();
            assert!(help.status.success(), "{command:?}");
            String::from_utf8(help.stdout).unwrap()
        });
        for found in named.captures_iter(&then) {
            found.get(2).inspect(|option| assert_mentions(&now, option.as_str()));
            let below = found.get(1).filter(|it| !["help", "doorward"].contains(&it.as_str()));
            commands.extend(below.map(|it| [&command[..], &[it.as_str().to_owned()]].concat()));
        }
        seen += 1;
    }
    assert!(seen > 40, "{seen}");
}

#[tokio::test]
async fn this_version_serves_nothing_once_a_later_one_has_migrated() {
    let Mounted { agent, server, install, .. } = Mounted::offering("capture", "").await;
    agent.capture("Before").await.assert_allowed();
    install.skip_final_verification();
    let migrate =
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
        SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations LIMIT 1";
    install.database.execute(migrate).await;

    agent.capture("Fenced").await.assert_refused("ledger_unavailable");
    eventually("it is not ready", async || server.get("/readyz").await.status == 503).await;
    assert_mentions(&server.stderr(), "newer version");
}
