//! What a checkpoint exposes, and what is never signed.

use serde_json::json;

use crate::harness::{Install, assert_mentions, go_verifier};

/// Leaves its checkpoint in `checkpoint`, and returns its verifier key and export.
async fn signed_history(install: &Install) -> (String, Vec<String>) {
    for name in ["a", "b", "c", "d", "e"] {
        install.key(name).await;
    }
    install.files.write("checkpoint", install.succeeds("ledger checkpoint").await);
    let export = install.succeeds("ledger export").await;
    (install.succeeds("ledger key").await, export.lines().map(str::to_owned).collect())
}

#[tokio::test]
async fn a_checkpoint_exposes_an_export_whose_end_was_cut_or_rewritten() {
    let install = Install::new().await;
    let (key, lines) = signed_history(&install).await;
    let auditor = Install::on_sqlite("");
    let saved = install.files.read("checkpoint").trim_end().replace('\n', "\r\n");
    auditor.files.write("checkpoint", format!("\u{feff}{saved}"));
    let verify = format!("ledger verify export --checkpoint checkpoint --key {key}");

    auditor.files.write("export", lines.join("\n"));
    let whole = auditor.run(&verify).await;
    assert_eq!((whole.code, whole.stderr.as_str()), (Some(0), ""));
    let keyless = auditor.run("ledger verify export --checkpoint checkpoint").await;
    assert_mentions(&keyless.stderr, "Not checked: who signed");

    auditor.files.write("export", lines[..3].join("\n"));
    assert_mentions(&auditor.fails(&verify).await, "cut off at entry 3");
    assert_mentions(&auditor.run("ledger verify export").await.stderr, "Not checked: whether");

    auditor.files.write("export", lines.join("\n").replace("key:e", "key:x"));
    assert_mentions(&auditor.fails(&verify).await, "rewritten");
    assert!(!auditor.files.path("data").exists());
}

#[tokio::test]
async fn a_sinks_file_is_held_to_the_checkpoints_in_it() {
    let install = Install::new().await;
    let (key, lines) = signed_history(&install).await;
    let note = install.files.read("checkpoint");
    let line = json!({"event": "checkpoint", "tenant": "default", "note": note});
    let (file, verify) = (format!("{}\n{line}\n", lines.join("\n")), "ledger verify sink --key");

    install.files.write("sink", &file);
    assert_mentions(&install.succeeds(&format!("{verify} {key}")).await, "first 5 match");
    let stranger = Install::on_sqlite("").succeeds("ledger key").await;
    assert_mentions(&install.fails(&format!("{verify} {stranger}")).await, "not signed by");
    install.files.write("sink", file.replace("key:e", "key:x"));
    assert_mentions(&install.fails(&format!("{verify} {key}")).await, "rewritten");
}

#[tokio::test]
async fn a_ledger_that_was_cut_is_never_signed_again_in_its_epoch() {
    let install = Install::new().await;
    signed_history(&install).await;
    install.database.execute("DELETE FROM ledger WHERE idx >= 3").await;
    assert_mentions(&install.fails("ledger verify").await, "cut off at entry 3");
    for name in ["x", "y", "z"] {
        assert_mentions(&install.fails("ledger checkpoint").await, "not signed again");
        install.key(name).await;
    }
    assert_mentions(&install.fails("ledger checkpoint").await, "not signed again");
    assert_mentions(&install.fails("ledger verify").await, "rewritten");

    install.database.execute("UPDATE install SET epoch = epoch + 1").await;
    assert_mentions(&install.succeeds("ledger checkpoint").await, "/default/2\n6\n");
}

#[tokio::test]
async fn a_checkpoint_kept_elsewhere_exposes_a_cut_that_the_database_has_forgotten() {
    let install = Install::with("[tenants.acme.brain]").await;
    signed_history(&install).await;
    let verify = "ledger verify --checkpoint checkpoint";
    install.succeeds(verify).await;
    assert_mentions(&install.fails(&format!("{verify} --tenant acme")).await, "another ledger");
    install.database.execute("DELETE FROM ledger WHERE idx = 4; DELETE FROM signed_heads").await;
    assert_mentions(&install.fails(verify).await, "cut off at entry 4");
}

#[tokio::test]
async fn a_sealed_database_signs_nothing_and_can_still_be_verified() {
    let install = Install::new().await;
    signed_history(&install).await;
    install.database.execute("UPDATE install SET sealed_at = 1").await;
    assert_mentions(&install.fails("ledger checkpoint").await, "sealed");
    install.succeeds("ledger verify --checkpoint checkpoint").await;
}

#[tokio::test]
#[ignore = "needs Go"]
async fn an_independent_verifier_accepts_each_tenants_checkpoints_under_one_key() {
    let install = Install::with("[tenants.acme.brain]").await;
    let key = install.succeeds("ledger key").await;
    for (size, tenant) in (0..8).flat_map(|size| [(size, "default"), (size, "acme")]) {
        install.key(&format!("key{size} --tenant {tenant}")).await;
        let note = install.succeeds(&format!("ledger checkpoint --tenant {tenant}")).await;
        let export = install.succeeds(&format!("ledger export --tenant {tenant}")).await;
        let verified = go_verifier("checkpoint", &key, &note, &export);
        assert_eq!(verified, Ok(format!("verified {}\n", size + 1)));
        assert!(go_verifier("checkpoint", &key, &note, &export.replace("key0", "key9")).is_err());
    }
}
