//! `ledger prune` and `[retention]`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    approvals::fixture::{ApprovalFixture, DELETE, Workflow},
    harness::{Answer, Install, Load, Receiver, ReceiverMode, Signal, assert_mentions, eventually},
};

pub const PRUNE: &str = "ledger prune --before 0s --archive old";

/// The archives in order, and then an export of the rest.
pub async fn whole_ledger(install: &Install) -> Vec<String> {
    install.files.write("rest.jsonl", install.succeeds("ledger export").await);
    let found = std::fs::read_dir(install.files.path("old")).unwrap();
    let names = found.map(|file| format!("old/{}", file.unwrap().file_name().display()));
    let mut names = Vec::from_iter(names.filter(|name| name.ends_with(".jsonl")));
    names.sort();
    [names, vec!["rest.jsonl".to_owned()]].concat()
}

async fn start_of(install: &Install) -> u64 {
    install.ledger().await[0]["size"].as_u64().unwrap_or(0)
}

#[tokio::test]
async fn what_was_saved_still_verifies_and_archives_join_on() {
    let install = Install::new().await;
    let (server, key) = (install.serve().await, install.succeeds("ledger key").await);
    let agent = server.agent(&install.key("chat").await);
    let old = agent.capture("One").await;
    install
        .files
        .write("receipt.json", install.succeeds(&format!("receipt get {}", old.receipt())).await);
    install.files.write("checkpoint", install.succeeds("ledger checkpoint").await);
    for _ in 0..3 {
        for _ in 0..3 {
            agent.capture("More").await.path();
        }
        install.succeeds(PRUNE).await;
    }
    assert_eq!(install.database.texts("SELECT event FROM ledger").await, ["ledger.pruned"]);

    install.succeeds(&format!("receipt verify receipt.json --key {key}")).await;
    assert_mentions(
        &install.succeeds("ledger verify --checkpoint checkpoint").await,
        "match a checkpoint",
    );
    assert_mentions(&install.fails(&format!("receipt get {}", old.receipt())).await, "pruned");
    assert_eq!(agent.post(&format!("/receipts/{}", old.receipt())).method("GET").await.status, 410);
    // Another process starts from the hashes that were kept.
    let new = install.serve().await.agent(&install.key("late").await).capture("Two").await;
    install
        .files
        .write("receipt.json", install.succeeds(&format!("receipt get {}", new.receipt())).await);
    install.succeeds(&format!("receipt verify receipt.json --key {key}")).await;

    let files = whole_ledger(&install).await;
    let verify = |files: &[String]| format!("ledger verify {} --key {key}", files.join(" "));
    install.succeeds(&format!("{} --checkpoint checkpoint", verify(&files))).await;
    assert_mentions(&install.succeeds(&verify(&files[1..2])).await, "from entry");
    assert_mentions(
        &install.fails(&verify(&[files[0].clone(), files[2].clone()])).await,
        "does not join",
    );
    assert_mentions(
        &install.fails(&format!("{} --checkpoint checkpoint", verify(&files[1..]))).await,
        "archives before",
    );
    install
        .files
        .write(&files[1], install.files.read(&files[1]).replacen("key:chat", "key:chap", 1));
    assert_mentions(&install.fails(&verify(&files[1..2])).await, "was changed");
}

#[tokio::test]
async fn it_never_passes_a_sink_and_never_buries_tampering() {
    let receiver = Receiver::start().await;
    receiver.behave(ReceiverMode::Hang);
    let sink = format!(
        "[sinks.siem]\nkind = 'webhook'\nurl = '{}'\nsecret = 'whsec_{}'",
        receiver.url,
        "A".repeat(32)
    );
    let install = Install::with(&sink).await;
    install.key("chat").await;
    assert_mentions(&install.run(PRUNE).await.stderr, "the sink `siem`");
    assert_eq!(start_of(&install).await, 0);

    install.configure("");
    install.skip_final_verification();
    install.database.execute("UPDATE ledger SET event = 'other'").await;
    assert_mentions(&install.fails(PRUNE).await, "nothing was pruned");
    install.database.execute("UPDATE tenants SET pruned_below = 1").await;
    assert_mentions(&install.fails("ledger verify").await, "no entry says");
    for bad in ["ledger prune", "ledger prune --before 2999-01-01"] {
        assert_mentions(&install.fails(bad).await, "--before");
    }
}

#[tokio::test]
async fn an_approval_that_can_still_run_keeps_its_proof_and_closed_ones_and_workflows_go() {
    let fixture = ApprovalFixture::with("[approvals]\nttl = '1h'").await;
    let (install, database) = (&fixture.install, &fixture.install.database);
    fixture.approved("spent").await;
    fixture.delete("spent").await.assert_allowed();
    database.execute(r#"UPDATE approvals SET record = replace(record, '"expires_at":"20', '"expires_at":"19')"#).await;
    fixture.approved("later").await;
    Workflow::start(&fixture.agent, "Done with").await;
    let open = Workflow::start(&fixture.agent, "Still open").await;
    open.propose(DELETE, "proposed", "CONSEQUENTIAL").await.result();

    assert_mentions(&install.run(PRUNE).await.stderr, "1 closed approval and 1 workflow");
    open.inspect().await.result();
    assert_mentions(&fixture.summary_of(&fixture.delete("later").await).await, "approved by");
    fixture.held("spent").await;
}

#[tokio::test]
async fn it_stops_before_a_call_that_is_still_running() {
    let fixture = ApprovalFixture::new().await;
    fixture.upstream.answer("read", Answer::Hold);
    let pruning = async {
        fixture.upstream.await_holding(1).await;
        assert_mentions(&fixture.install.run(PRUNE).await.stderr, "has no outcome yet");
        fixture.upstream.answer("read", Answer::Echo);
    };
    let (call, ()) = tokio::join!(fixture.call("files_read"), pruning);
    assert_eq!(fixture.install.entries(call.receipt()).await.len(), 2);
}

#[tokio::test]
async fn a_server_prunes_by_its_retention() {
    let install = Install::with("[retention]\nledger = '1s'").await;
    let server = install.serve().await;
    let agent = server.agent(&install.key("chat").await);
    let call = agent.capture("One").await;
    let receipt =
        async || agent.post(&format!("/receipts/{}", call.receipt())).method("GET").await.status;
    eventually("the call is pruned", async || receipt().await == 410).await;
    agent.capture("Two").await.path();
    server.stop(Signal::SIGTERM).await;
}

#[tokio::test]
async fn killed_at_random_beside_live_calls_it_loses_no_entry() {
    let install = Install::new().await;
    let server = install.serve().await;
    let load = Load::start(&server.agent(&install.key("chat").await)).await;
    let started = tokio::time::Instant::now();
    install.succeeds(PRUNE).await;
    let whole_run = started.elapsed().min(Duration::from_secs(1));
    for _ in 0..15 {
        let mut pruning = install.spawn(PRUNE);
        tokio::time::sleep(whole_run.mul_f64(rand::random())).await;
        pruning.end(Signal::SIGKILL);
    }
    let answered = load.finish().await;
    answered.assert_all_allowed();
    install.succeeds(PRUNE).await;

    let files = whole_ledger(&install).await;
    assert!(
        !install
            .succeeds(&format!("ledger verify {}", files.join(" ")))
            .await
            .contains("from entry")
    );
    let text = String::from_iter(files.iter().map(|file| install.files.read(file)));
    let entries =
        Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    for (_, reply) in &answered.0 {
        assert_eq!(entries.iter().filter(|it| it["call"] == json!(reply.receipt())).count(), 2);
    }
    assert_eq!(install.database.texts("SELECT event FROM ledger").await, ["ledger.pruned"]);
}

#[tokio::test]
async fn a_server_whose_last_entry_was_kept_writes_nothing_into_the_gap_behind_it() {
    let fixture = ApprovalFixture::new().await;
    fixture.approved("later").await;
    for _ in 0..2 {
        fixture.install.succeeds(PRUNE).await;
    }
    let call = fixture.call("files_read").await;
    assert_eq!(fixture.install.entries(call.receipt()).await.len(), 2);
}

#[tokio::test]
async fn a_file_that_has_an_archives_name_is_set_aside() {
    let install = Install::new().await;
    install.key("chat").await;
    let origin = install.succeeds("ledger checkpoint").await;
    let name =
        format!("old/default-000000000000-{:.8}-1.jsonl", origin.trim_start_matches("doorward/"));
    install.files.write(&name, "the only copy");
    assert_eq!(install.succeeds(PRUNE).await.trim_end(), name);
    assert_eq!(install.files.files_holding("the only copy").len(), 1);
}
