//! Losing Postgres, and reaching it over TLS. Each test has a cluster of its own.

use crate::harness::{Cluster, Door, Install, Load, assert_mentions, eventually};

#[tokio::test]
#[ignore = "needs Postgres"]
async fn while_postgres_is_down_nothing_runs_and_then_the_server_recovers() {
    let mut cluster = Cluster::start().await;
    let install = Install::on(cluster.database().await, "");
    let (key, unused) = (install.key("chat").await, install.key("unused").await);
    let server = install.serve().await;
    let agent = server.agent(&key);
    let load = Load::start(&agent).await;

    cluster.stop();
    load.await_more("ledger_unavailable", 6).await;
    for door in Door::ALL {
        agent.through(door).capture("quokka").await.assert_refused("ledger_unavailable");
    }
    let unseen = server.agent(&unused).through(Door::Rest);
    unseen.capture(&"quokka ".repeat(9000)).await.assert_refused("ledger_unavailable");
    assert_eq!(server.get("/readyz").await.status, 503);
    assert_eq!(server.get("/healthz").await.status, 200);

    cluster.resume().await;
    eventually("the server is ready", async || server.get("/readyz").await.status == 200).await;
    load.await_more("allowed", 12).await;

    let answered = load.finish().await;
    answered.assert_kept_by(&install).await;
    for (content, reply) in &answered.0 {
        match reply.verdict.as_str() {
            "allowed" | "outcome_unrecorded" => {}
            "ledger_unavailable" => assert!(install.brain().files_holding(content).is_empty()),
            _ => panic!("no verdict for an outage: {reply:?}"),
        }
    }
    install.assert_stored_nowhere("quokka").await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn the_certificate_of_postgres_is_checked_as_the_url_asks() {
    let cluster = Cluster::start().await;
    let install = Install::on(cluster.database().await, "");
    let connect_with = |options: &str| {
        let (url, _) = install.database.url().unwrap().split_once('?').unwrap();
        let url = url.replace("postgres@", "postgres:hunter2@");
        install.configure(&format!("database_url = '{url}?{options}'"));
    };
    let verified_by =
        |name| format!("sslmode=verify-full&sslrootcert={}", cluster.authority(name).display());

    for (options, cause) in
        [(verified_by("stranger"), "certificate"), ("sslmode=disable".into(), "encryption")]
    {
        connect_with(&options);
        let said = install.fails("check").await;
        assert_mentions(&said, cause);
        assert!(!said.contains("hunter2"), "{said}");
    }

    connect_with(&verified_by("trusted"));
    let key = install.key("chat").await;
    install.serve().await.agent(&key).capture("Text").await.assert_allowed();
}
