use serde_json::json;

use super::*;
use crate::harness::{Signal, assert_mentions};

#[tokio::test]
async fn a_file_holds_the_ledger_byte_for_byte_and_a_checkpoint_that_verifies() {
    let mounted = serving(COPY).await;
    let Mounted { install, agent, .. } = &mounted;
    agent.capture("Buy milk").await.assert_allowed();
    await_caught_up(install, "copy").await;
    let is_signed = async || install.files.read("copy.jsonl").contains(CHECKPOINT);
    eventually("the file has a checkpoint", is_signed).await;

    assert_eq!(entries(&install.files.read("copy.jsonl")), exported(install).await);
    let key = install.succeeds("ledger key").await;
    let verified = install.succeeds(&format!("ledger verify copy.jsonl --key {key}")).await;
    assert_mentions(&verified, "checkpoint");
}

#[tokio::test]
async fn a_file_that_is_rotated_goes_on_in_a_new_one() {
    let mounted = serving(COPY).await;
    let (install, files) = (&mounted.install, &mounted.install.files);
    await_caught_up(install, "copy").await;
    std::fs::rename(files.path("copy.jsonl"), files.path("old.jsonl")).unwrap();
    mounted.call(TOOL).await.assert_allowed();
    await_caught_up(install, "copy").await;
    let both = files.read("old.jsonl") + &files.read("copy.jsonl");
    assert_eq!(entries(&both), exported(install).await);
}

#[tokio::test]
async fn a_sink_gets_only_its_events_and_now_means_when_it_was_first_seen() {
    let receiver = Receiver::start().await;
    let config = format!("{}start = 'now'\nevents = ['connection.*']", webhook(&receiver));
    let mounted = serving(&config).await;
    mounted.call(TOOL).await.assert_allowed();
    mounted.server.stop(Signal::SIGTERM).await;
    mounted.install.key("later").await;
    let _server = mounted.install.serve().await;
    await_caught_up(&mounted.install, "audit").await;

    let got = entries(&receiver.text());
    assert_eq!(got.len(), 1, "{got:?}");
    assert_mentions(&got[0], "key:later");
}

#[tokio::test]
async fn one_replica_delivers_and_another_takes_over_when_it_is_killed() {
    let receiver = Receiver::start().await;
    let Mounted { server: first, install, key, .. } = serving(&webhook(&receiver)).await;
    await_caught_up(&install, "audit").await;
    let second = install.serve().await;
    for server in [&first, &second] {
        server.agent(&key).call(TOOL, json!({})).await.assert_allowed();
    }
    await_caught_up(&install, "audit").await;
    first.stop(Signal::SIGKILL).await;
    second.agent(&key).call(TOOL, json!({})).await.assert_allowed();
    await_caught_up(&install, "audit").await;
    assert_eq!(entries(&receiver.text()), exported(&install).await);
}

#[tokio::test]
async fn a_tenants_sink_gets_its_ledger_alone_and_one_for_all_tenants_gets_each() {
    let config = "tenants.acme.sinks.own = { kind = 'file', path = 'acme.jsonl' }
        all_tenants.sinks.all = { kind = 'file', path = 'all.jsonl' }";
    let mounted = serving(config).await;
    let install = &mounted.install;
    install.key("theirs --tenant acme").await;
    await_caught_up(install, "all").await;
    eventually("the sinks of acme have caught up", async || {
        let sinks = install.list("sink list --tenant acme").await;
        sinks[0]["lag"] == 0 && sinks[1]["lag"] == 0
    })
    .await;

    let theirs = entries(&install.succeeds("ledger export --tenant acme").await);
    assert_eq!(entries(&install.files.read("acme.jsonl")), theirs);
    let all = entries(&install.files.read("all.jsonl")).into_iter();
    let parted: (Vec<_>, Vec<_>) = all.partition(|line| line.contains(r#""tenant":"acme""#));
    assert_eq!(parted, (theirs, exported(install).await));
    assert_eq!(install.list("sink list").await.as_array().unwrap().len(), 1);
}
