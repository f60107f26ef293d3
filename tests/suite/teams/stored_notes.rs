use serde_json::json;

use super::read;
use crate::harness::{Folder, Install, assert_mentions, eventually};

const IN_DATABASE: &str = "[brain]\nstore = 'database'";
const SECRET: &str = "---\nclassification: confidential\n---\nPay.\n";

#[tokio::test]
async fn a_vault_goes_in_and_comes_out_byte_for_byte_and_nothing_is_replaced_unasked() {
    let install = Install::with(IN_DATABASE).await;
    let [vault, copy] = ["vault", "copy"].map(|name| Folder::new(install.files.path(name)));
    let files = [("Été/a b.md", "\u{feff}One\r\n"), ("Pay.md", SECRET), ("x/p.png", "\0P")];
    for (path, text) in files {
        vault.write(path, text);
    }
    for _ in 0..2 {
        install.succeeds("brain import vault").await;
    }
    vault.write("Pay.md", "Other");
    vault.write("New.md", "");
    assert_mentions(&install.fails("brain import vault").await, "--replace");
    install.succeeds("brain export copy").await;
    assert_eq!(files.map(|(path, _)| copy.read(path)), files.map(|(_, text)| text));
    assert_eq!(copy.notes().len(), 2);

    install.succeeds("brain import vault --replace").await;
    assert_mentions(&install.fails("brain export copy").await, "Pay.md");
}

#[tokio::test]
async fn replicas_share_notes_and_an_owner_can_lower_a_label() {
    let install = Install::with(IN_DATABASE).await;
    install.files.write("vault/Pay.md", SECRET);
    install.succeeds("brain import vault").await;
    let (replicas, key) =
        ([install.serve().await, install.serve().await], install.key("chat").await);
    let [first, second] = replicas.each_ref().map(|it| it.agent(&key));
    let path = first.capture("A quokka").await.path();
    read(&second, &path).await.assert_allowed();
    assert_eq!(second.await_found("quokka").await, [path]);
    assert!(!install.files.path("data/brains").exists());

    assert!(read(&second, "Pay.md").await.is_error);
    install.succeeds("brain label Pay.md internal").await;
    eventually("it is lowered", async || !read(&second, "Pay.md").await.is_error).await;
    let ledger = install.ledger().await;
    let labelled = ledger.iter().find(|entry| entry["event"] == "notes.labelled").unwrap();
    assert_eq!([&labelled["by"], &labelled["label"]], [&json!("cli"), &json!("internal")]);
    assert!(!labelled.to_string().contains("Pay"));
}
