//! What the ledger holds, and that tampering shows.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::harness::{Folder, Install, assert_mentions, eventually};

async fn install_with_history() -> Install {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    for content in ["One", "Two", "Three"] {
        server.agent(&key).capture(content).await.assert_allowed();
    }
    install
}

#[tokio::test]
async fn an_export_is_a_chain_that_anyone_can_recompute() {
    let install = install_with_history().await;
    let export = install.succeeds("ledger export").await;
    assert!(export.lines().count() >= 7, "{export}");

    let mut previous = "0".repeat(64);
    for (index, line) in export.lines().enumerate() {
        let entry: Value = serde_json::from_str(line).unwrap();
        assert_eq!((&entry["v"], &entry["index"]), (&json!(1), &json!(index)));
        assert_eq!(entry["prev_hash"], previous);
        previous = hex::encode(Sha256::new().chain_update([0]).chain_update(line).finalize());
    }
}

#[tokio::test]
async fn an_export_verifies_with_no_database_unless_it_was_tampered_with() {
    let export = install_with_history().await.succeeds("ledger export").await;
    let auditor = Install::on_sqlite("");
    let write = |lines: &[String]| auditor.files.write("export.jsonl", lines.join("\n") + "\n");
    let lines: Vec<_> = export.lines().map(str::to_owned).collect();
    write(&lines);
    auditor.succeeds("ledger verify export.jsonl").await;

    let tamperings: [fn(&mut Vec<String>); 4] = [
        |lines| lines[3] = lines[3].replace("key:chat", "key:else"),
        |lines| lines[3].truncate(40),
        |lines| lines.swap(3, 4),
        |lines| drop(lines.remove(3)),
    ];
    for tamper in tamperings {
        let mut lines = lines.clone();
        tamper(&mut lines);
        write(&lines);
        assert_mentions(&auditor.fails("ledger verify export.jsonl").await, "entry 3");
    }
    assert!(!auditor.files.path("data").exists());
}

#[tokio::test]
async fn tampering_in_the_database_is_found_at_the_first_bad_entry() {
    let install = install_with_history().await;
    install.skip_final_verification();

    for (tampering, first_bad) in [
        ("DELETE FROM ledger WHERE idx = 5", "entry 5"),
        ("UPDATE ledger SET call = 'other' WHERE idx = 4", "entry 4"),
        ("UPDATE ledger SET event = 'call.other' WHERE idx = 3", "entry 3"),
        ("UPDATE ledger SET hashes = line WHERE idx = 3", "entry 3"),
        (
            "UPDATE ledger SET line = (SELECT line FROM ledger WHERE idx = 1) WHERE idx = 2",
            "entry 2",
        ),
    ] {
        install.database.execute(tampering).await;
        assert_mentions(&install.fails("ledger verify").await, first_bad);
    }
}

#[tokio::test]
async fn neither_the_ledger_nor_the_log_holds_content_or_paths() {
    let mut install = Install::new().await;
    install.set_env("DOORWARD_LOG", "debug");
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);

    let note =
        json!({"content": "quokka", "title": "quokka", "folder": "quokka", "tags": ["quokka"]});
    let path = agent.call("capture", note).await.path();
    assert_eq!(agent.find("quokka").await, [path.as_str()]);
    let read = agent.read(&path).await;
    agent.read("quokka/missing.md").await;
    agent.call("capture", json!({"quokka": "quokka"})).await;
    agent.call("quokka", json!({})).await;

    let outcome = install.entries(read.receipt()).await.remove(1);
    assert_eq!(outcome["notes"][0]["classification"], "internal");
    // The logs hold that export as well as the server's output.
    let leaks = Folder::new(install.files.path("logs")).files_holding("quokka");
    assert!(leaks.is_empty(), "{}", server.stderr());
}

#[tokio::test]
async fn equal_arguments_have_unequal_digests() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let digest = async || {
        let reply = server.agent(&key).capture("Yes").await;
        install.entries(reply.receipt()).await[0]["arguments_hash"].take()
    };
    assert_ne!(digest().await, digest().await);
}

#[tokio::test]
async fn a_call_that_returns_thousands_of_notes_names_each_in_lines_that_loki_takes() {
    let install = Install::new().await;
    install.brain().write("Hub.md", "Hub");
    (0..2500).for_each(|number| install.brain().write(&format!("{number}.md"), "[[Hub]]"));
    let key = install.key("chat").await;
    let server = install.serve().await;
    let links = async || server.agent(&key).call("brain_links", json!({"path": "Hub.md"})).await;
    eventually("the notes are indexed", async || !links().await.is_error).await;
    let reply = links().await;

    assert!(install.succeeds("ledger export").await.lines().all(|line| line.len() < 128_000));
    let entries = install.entries(reply.receipt()).await;
    let named = entries.iter().filter_map(|entry| entry["notes"].as_array()).map(Vec::len);
    assert_eq!(named.sum::<usize>(), 2501);
    assert_mentions(&install.succeeds("ledger export --note 999.md").await, reply.receipt());
    install
        .files
        .write("receipt", install.succeeds(&format!("receipt get {}", reply.receipt())).await);
    let verify = format!("receipt verify receipt --key {}", install.succeeds("ledger key").await);
    assert_mentions(&install.succeeds(&verify).await, "1000 internal, and 1501 more");
}
