//! Several servers on one database and one folder, with no affinity.

use futures_util::future::join_all;
use serde_json::json;

use crate::harness::{Install, Load, Signal};

#[tokio::test]
async fn replicas_that_start_together_on_an_empty_database_all_serve() {
    let token = "6f1c0b7e9a2d4c58b3e7f0a1d9c24e86";
    let install = Install::with(&format!("token = '{token}'")).await;

    for replica in join_all((0..4).map(|_| install.serve())).await {
        replica.agent(token).capture("Text").await.assert_allowed();
    }
    assert_eq!(install.list("connection list").await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn two_replicas_under_load_keep_one_chain_and_neither_starves() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let replicas = [install.serve().await, install.serve().await];

    let agents = replicas.each_ref().map(|replica| replica.agent(&key));
    let loads = join_all(agents.iter().map(Load::start)).await;
    join_all(loads.iter().map(|load| load.await_more("allowed", 30))).await;
    for answered in join_all(loads.into_iter().map(Load::finish)).await {
        answered.assert_all_allowed();
        answered.assert_kept_by(&install).await;
    }
}

#[tokio::test]
async fn what_one_replica_saves_the_other_finds() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let (one, other) = (install.serve().await, install.serve().await);

    let path = one.agent(&key).capture("Heron").await.path();
    other.agent(&key).read(&path).await.assert_allowed();
    assert_eq!(other.agent(&key).await_found("heron").await, [path]);
}

#[tokio::test]
async fn a_revoked_key_is_refused_by_every_replica_on_its_next_request() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let (one, other) = (install.serve().await, install.serve().await);
    for replica in [&one, &other] {
        replica.agent(&key).capture("Text").await.assert_allowed();
    }

    install.succeeds("connection revoke chat").await;
    assert_eq!(one.agent(&key).capture("Text").await.http.status, 401);
    assert_eq!(other.agent(&key).rpc("tools/list", json!({})).await.status, 401);
}

#[tokio::test]
async fn a_replica_killed_while_writing_does_not_block_the_other() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let (doomed, survivor) = (install.serve().await, install.serve().await);
    let load = Load::start(&doomed.agent(&key)).await;

    doomed.stop(Signal::SIGKILL).await;
    survivor.agent(&key).capture("Text").await.assert_allowed();
    load.finish().await.assert_kept_by(&install).await;
}
