//! What a release stored opens whole in every later version. Never change a folder under
//! `tests/released`; add a migration.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::harness::{Folder, Install, Person, assert_mentions, each};

fn copy_of(release: &Path) -> Install {
    let install = Install::on_sqlite("");
    for file in Folder::new(release).files() {
        let name = file.strip_prefix(release).unwrap().to_str().unwrap();
        install.files.write(name, fs::read(&file).unwrap());
    }
    install
}

async fn assert_opens_whole(install: Install) {
    let saved = |name: &str| install.files.read(name).trim_end().to_owned();
    assert_eq!(install.succeeds("ledger export").await, install.files.read("ledger.jsonl"));
    for kind in ["connection", "user", "client"] {
        let then: Vec<Value> = serde_json::from_str(&saved(&format!("{kind}.json"))).unwrap();
        let now = install.list(&format!("{kind} list")).await;
        for (at, record) in then.iter().enumerate() {
            for (field, value) in record.as_object().unwrap() {
                assert_eq!(&now[at][field], value, "a {kind}'s {field}");
            }
        }
    }

    let server = install.serve().await;
    let agent = server.agent(&saved("key.txt"));
    assert_eq!(agent.await_found("heron egret").await, ["Plan.md"]);
    let history = agent.call("brain_history", json!({"path": "Plan.md"})).await;
    let first = each(&history.result()["revisions"], "revision").pop().unwrap();
    let old = agent.call("brain_read", json!({"path": "Plan.md", "revision": first})).await;
    assert!(old.result()["content"].as_str().unwrap().trim_end().ends_with("Héron"), "{old:?}");
    assert_eq!(old.result()["classification"], "confidential");
    assert_mentions(&agent.call("held_list", json!({})).await.text, "brain_delete");
    let workflow = json!({"workflowId": saved("workflow.txt")});
    assert_mentions(&agent.call("guardian_inspect_workflow", workflow).await.text, "Tidy up");
    let credentials = [("name", "ada"), ("password", "a password for a test")];
    let signed_in = Person::signed_out(&server).post("/console/sign-in", &credentials).await;
    Person::given(&server, &signed_in).await.page("/console/ledger").await;

    let key = install.succeeds("ledger key").await;
    install.succeeds(&format!("receipt verify receipt.json --key {key}")).await;
    install.succeeds("ledger verify --checkpoint checkpoint.txt").await;
}

#[tokio::test]
async fn every_released_data_folder_opens_whole() {
    let releases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    let entries = fs::read_dir(releases).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        assert_opens_whole(copy_of(&folder)).await;
    }
}
