//! `ledger rotate-key`.

use crate::{
    harness::{Install, assert_mentions, eventually, go_verifier},
    pruning::whole_ledger,
};

const ROTATE: &str = "ledger rotate-key";

#[tokio::test]
async fn running_replicas_take_the_new_key_and_a_sinks_file_verifies_from_the_first() {
    let install = Install::with("[sinks.archive]\nkind = 'file'\npath = 'sink.jsonl'").await;
    let (replicas, secret) =
        ([install.serve().await, install.serve().await], install.key("chat").await);
    let (first, old_secret) =
        (install.succeeds("ledger key").await, install.files.read("data/signing.key"));
    let second = install.succeeds(ROTATE).await;
    assert_eq!(install.succeeds("ledger key --all").await, format!("{first}{second}"));
    assert!(!install.files.read("data/signing.key").contains(old_secret.trim()));
    for agent in replicas.iter().map(|it| it.agent(&secret)) {
        let route = format!("/receipts/{}", agent.capture("One").await.receipt());
        install.files.write("receipt.json", agent.post(&route).method("GET").await.text);
        install
            .succeeds(&format!("receipt verify receipt.json --key {first} --key {second}"))
            .await;
        let all = install.succeeds("ledger key --all").await;
        let verify = ["receipt", "verify", "receipt.json", "--key", all.trim_end()];
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_doorward"));
        assert!(
            command
                .args(verify)
                .current_dir(install.files.path(""))
                .output()
                .unwrap()
                .status
                .success()
        );
        assert_mentions(
            &install.fails(&format!("receipt verify receipt.json --key {first}")).await,
            "rotated",
        );
    }
    install.files.write("checkpoint", install.succeeds("ledger checkpoint").await);
    let verify = format!("ledger verify sink.jsonl --checkpoint checkpoint --key {first}");
    eventually("the sink's file verifies", async || install.run(&verify).await.code == Some(0))
        .await;
}

#[tokio::test]
async fn every_tenants_ledger_leads_from_the_old_key_to_the_new() {
    let install = Install::with("[tenants.acme]").await;
    let first = install.succeeds("ledger key").await;
    for tenant in ["default", "acme"] {
        install.key(&format!("chat --tenant {tenant}")).await;
    }
    install.succeeds(ROTATE).await;
    for tenant in ["default", "acme"] {
        for (file, command) in [("checkpoint", "checkpoint"), ("all.jsonl", "export")] {
            install.files.write(
                file,
                install.succeeds(&format!("ledger {command} --tenant {tenant}")).await,
            );
        }
        install
            .succeeds(&format!("ledger verify all.jsonl --checkpoint checkpoint --key {first}"))
            .await;
    }
}

#[tokio::test]
async fn a_key_in_the_config_is_rotated_to_the_one_listed_after_it() {
    let [old, new] = ["11", "22"].map(|byte| byte.repeat(32));
    let config = |keys: &str| format!("signing_key = '{keys}'");
    let install = Install::with(&config(&old)).await;
    install.key("chat").await;
    let first = install.succeeds("ledger key").await;
    assert_mentions(&install.fails(ROTATE).await, "after the present one");
    install.configure(&config(&format!("{old}, {new}")));
    assert_eq!(install.succeeds("ledger key").await, first);
    assert_mentions(&install.run(ROTATE).await.stderr, "remove the old key");
    assert_mentions(&install.fails(ROTATE).await, "after the present one");
    install.configure(&config(&new));
    install.files.write("checkpoint", install.succeeds("ledger checkpoint").await);
    install.succeeds(&format!("ledger verify --checkpoint checkpoint --key {first}")).await;
    install.configure(&config(&old));
    assert_mentions(&install.fails("ledger checkpoint").await, "differs");
}

#[tokio::test]
async fn after_a_lost_key_a_verifier_must_be_given_the_new_one() {
    let install = Install::new().await;
    install.key("chat").await;
    let first = install.succeeds("ledger key").await;
    assert_mentions(&install.fails("ledger rotate-key --lost").await, "not lost");
    std::fs::remove_file(install.files.path("data/signing.key")).unwrap();
    assert_mentions(&install.fails(ROTATE).await, "--lost");
    let second = install.succeeds("ledger rotate-key --lost").await;
    install.serve().await;
    assert_mentions(
        &install.fails(&format!("ledger verify --key {first}")).await,
        "no given key vouches",
    );
    install.succeeds(&format!("ledger verify --key {first} --key {second}")).await;
}

#[tokio::test]
#[ignore = "needs Go"]
async fn another_verifier_accepts_a_ledger_pruned_and_rotated_twice_and_neither_takes_a_forgery() {
    let (install, forger) = (Install::new().await, Install::new().await);
    let (server, first) = (install.serve().await, install.succeeds("ledger key").await);
    let agent = server.agent(&install.key("chat").await);
    for _ in 0..2 {
        agent.capture("One").await.path();
        install.succeeds(ROTATE).await;
        install.succeeds("ledger prune --before 0s --archive old").await;
    }
    let checkpoint = install.succeeds("ledger checkpoint").await;
    let whole =
        String::from_iter(whole_ledger(&install).await.iter().map(|file| install.files.read(file)));
    install.files.write("checkpoint", &checkpoint);
    let judge = async |text: &str| {
        install.files.write("all.jsonl", text);
        let ours = install
            .run(&format!("ledger verify all.jsonl --checkpoint checkpoint --key {first}"))
            .await;
        let theirs = go_verifier("ledger", &first, &checkpoint, text);
        assert_eq!(ours.code == Some(0), theirs.is_ok(), "{ours:?} {theirs:?}");
        theirs
    };
    assert_mentions(&judge(&whole).await.unwrap(), "from entry 0 with 3 keys");
    assert_mentions(&judge(&whole.replacen("key:chat", "key:chap", 1)).await.unwrap_err(), "chain");

    // The first mention of a key is in a start line, which no hash covers.
    let keys = install.succeeds("ledger key --all").await;
    let (second, theirs) = (keys.lines().nth(1).unwrap(), forger.succeeds("ledger key").await);
    assert_mentions(
        &judge(&whole.replacen(second, theirs.trim(), 2)).await.unwrap_err(),
        "rotation",
    );
}
