//! What the owner asks about the notes: `brain list`, `brain reindex` and `check`.

use serde_json::json;

use crate::harness::{Install, assert_mentions, each};

const CONFIDENTIAL: &str = "---\nclassification: confidential\n---\n";

#[tokio::test]
async fn a_listing_shows_what_the_connection_can_read_and_no_more() {
    let install = Install::with("brain.confidential_folders = ['Clients']").await;
    let notes = [
        ("Clients/Acme.md", "Renews in May"),
        ("Diary.md", CONFIDENTIAL),
        ("Open.md", "---\nclassification: public\n---\n"),
        ("Work/Plan.md", "Repot the ferns"),
    ];
    notes.iter().for_each(|(path, text)| install.brain().write(path, text));
    let keys = [
        ("chat", install.key("chat").await),
        ("local", install.key("local --zone sovereign").await),
    ];
    assert_eq!(
        install.list("brain list --as chat").await,
        json!([
            {"path": "Open.md", "classification": "public"},
            {"path": "Work/Plan.md", "classification": "internal"},
        ])
    );
    assert_mentions(&install.succeeds("brain list --as local").await, "Clients/Acme.md");

    install.succeeds("connection set local --read-folders Work,Clients").await;
    let server = install.serve().await;
    for (name, key) in keys {
        let listed = each(&install.list(&format!("brain list --as {name}")).await, "path");
        for (path, _) in notes {
            let is_readable = !server.agent(&key).read(path).await.is_error;
            assert_eq!(listed.contains(&path.to_owned()), is_readable, "{name}: {path}");
        }
    }
}

#[tokio::test]
async fn a_listing_needs_a_live_connection_and_a_brain_in_its_tenant() {
    let install = Install::with("tenants.acme.brain.store = 'none'").await;
    install.key("chat").await;
    install.succeeds("connection revoke chat").await;
    assert_mentions(&install.fails("brain list --as chat").await, "revoked");
    assert_mentions(&install.fails("brain list --as nobody").await, "nobody");
    assert_mentions(&install.fails("brain reindex --tenant acme").await, "has no brain");
    assert_eq!(install.run("brain list").await.code, Some(2));
}

#[tokio::test]
async fn the_index_can_be_rebuilt_with_or_without_a_server() {
    let install = Install::new().await;
    assert_mentions(&install.run("brain reindex").await.stderr, "Indexed 0 notes");
    install.brain().write("Zoo/Quokka.md", "It feeds at dusk");
    install.brain().write("Latin.md", b"caf\xe9");
    let key = install.key("chat").await;
    let server = install.serve().await;
    assert_eq!(server.agent(&key).await_found("dusk").await, ["Zoo/Quokka.md"]);

    assert_mentions(&install.run("brain reindex").await.stderr, "Indexed 2 notes");
    assert_eq!(server.agent(&key).find("dusk").await, ["Zoo/Quokka.md"]);
}

#[tokio::test]
async fn check_names_each_unreadable_label_and_each_confidential_folder_with_no_note() {
    let config =
        "limits.note_bytes = 100\nbrain.confidential_folders = ['work/clients', 'Clients']";
    let install = Install::with(config).await;
    let brain = install.brain();
    brain.write("Work/Clients/Acme.md", CONFIDENTIAL);
    brain.write("Template.md", "---\ndate: {{date}}\n---\n");
    brain.write("Typo.md", "---\nclassification: publik\n---\n");
    brain.write("Latin.md", b"caf\xe9");
    brain.write("Long.md", "a".repeat(101));

    let exit = install.run("check").await;
    assert_eq!(exit.code, Some(0), "{exit:?}");
    assert_mentions(&exit.stdout, "5 notes");
    let expected = [
        "`Latin.md` counts as confidential, since it is not UTF-8",
        "`Long.md` counts as confidential, since it is over `limits.note_bytes`",
        "`Typo.md` counts as confidential, since its label cannot be read",
        "the confidential folder `Clients` holds no note",
    ];
    assert_eq!(exit.stderr.lines().count(), expected.len(), "{}", exit.stderr);
    exit.stderr.lines().zip(expected).for_each(|(line, saying)| assert_mentions(line, saying));
}
