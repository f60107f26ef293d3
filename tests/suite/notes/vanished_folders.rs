//! The notes of a confidential folder that vanishes stay confidential.

use std::fs;

use serde_json::json;

use crate::harness::{Agent, Install, Person, Server, Signal, assert_mentions, each, eventually};

const PRIVATE: &str = "[brain]\nconfidential_folders = ['Private']";

struct Vault {
    server: Server,
    install: Install,
    key: String,
}

impl Vault {
    async fn new() -> Self {
        let install = Install::with(PRIVATE).await;
        for (path, text) in [
            ("Private/Plan.md", "wombat plan"),
            ("Private/Clients/Acme.md", "wombat acme"),
            ("Private/Blank.md", ""),
            ("Work/Plan.md", "heron plan"),
        ] {
            install.brain().write(path, text);
        }
        let key = install.key("chat").await;
        let vault = Self { server: install.serve().await, install, key };
        vault.hosted().await_found("heron").await;
        vault
    }

    fn hosted(&self) -> Agent {
        self.server.agent(&self.key)
    }

    fn rename(&self, from: &str, to: &str) {
        let brain = self.install.brain();
        fs::rename(brain.path(from), brain.path(to)).unwrap();
    }

    async fn restart_after(self, meanwhile: impl FnOnce(&Install)) -> Self {
        self.server.stop(Signal::SIGKILL).await;
        meanwhile(&self.install);
        Self { server: self.install.serve().await, ..self }
    }

    async fn assert_hosted_sees_only(&self, visible: &[&str]) {
        for path in self.install.brain().notes() {
            let is_read = !self.hosted().read(&path).await.is_error;
            assert_eq!(is_read, visible.contains(&&*path), "{path}");
        }
        assert_eq!(each(&self.install.list("brain list --as chat").await, "path"), visible);
    }
}

#[tokio::test]
async fn a_renamed_folder_stays_confidential_through_edits_renames_and_restarts() {
    let vault = Vault::new().await;
    vault.rename("Private", "Secret");
    vault.assert_hosted_sees_only(&["Work/Plan.md"]).await;
    assert!(vault.hosted().find("wombat").await.is_empty());
    let write = json!({"path": "Secret/New.md", "content": "x"});
    vault.hosted().call("brain_write", write).await.assert_refused("confidential_refused");

    vault.install.brain().write("Secret/Plan.md", "wombat, edited");
    vault.install.brain().write("Secret/Later.md", "wombat later");
    vault.install.brain().write("Work/Later.md", "heron later");
    let visible = ["Work/Later.md", "Work/Plan.md"];
    vault.assert_hosted_sees_only(&visible).await;
    let vault = vault.restart_after(|_| ()).await;
    vault.rename("Secret", "Work/Old");
    vault.assert_hosted_sees_only(&visible).await;
}

#[tokio::test]
async fn a_folder_that_was_renamed_and_edited_while_the_server_was_down_stays_confidential() {
    let renamed = |install: &Install| {
        let brain = install.brain();
        fs::rename(brain.path("Private"), brain.path("Secret")).unwrap();
        brain.write("Secret/Plan.md", "wombat, edited");
        brain.write("Secret/New.md", "wombat new");
        brain.write("Private/Fresh.md", "wombat fresh");
        brain.write("Other.md", "heron");
    };
    let vault = Vault::new().await.restart_after(renamed).await;
    vault.assert_hosted_sees_only(&["Other.md", "Work/Plan.md"]).await;
}

#[tokio::test]
async fn notes_that_left_with_their_folder_are_known_wherever_they_turn_up() {
    let vault = Vault::new().await;
    vault.rename("Private", "../away");
    eventually("it is missed", async || vault.server.stderr().contains("has vanished")).await;
    let vault = vault.restart_after(|_| ()).await;

    vault.rename("../away/Plan.md", "Work/Renamed.md");
    vault.install.brain().write("Acme.md", "wombat acme, edited");
    vault.assert_hosted_sees_only(&["Work/Plan.md"]).await;
}

#[tokio::test]
async fn a_note_that_is_moved_out_alone_is_lowered_even_if_it_is_the_last() {
    let vault = Vault::new().await;
    for (from, to) in [("Plan", "A"), ("Blank", "B"), ("Clients/Acme", "C")] {
        vault.rename(&format!("Private/{from}.md"), &format!("{to}.md"));
        vault.hosted().read(&format!("{to}.md")).await.assert_allowed();
    }
    assert!(!vault.server.stderr().contains("vanished"));
}

#[tokio::test]
async fn the_owner_is_told_how_to_settle_it_and_each_way_works() {
    let mut vault = Vault::new().await;
    vault.install.user("ada --role owner");
    let is_told =
        async |vault: &Vault| vault.install.run("check").await.stderr.contains("has vanished");
    vault.rename("Private", "Secret");
    eventually("it is logged", async || vault.server.stderr().contains("brain release")).await;
    assert!(is_told(&vault).await && !vault.server.stderr().contains("Secret"));
    let ada = Person::sign_in(&vault.server, "ada").await;
    assert_mentions(&ada.page("/console").await, "has vanished");

    vault.rename("Secret", "Private");
    assert!(!is_told(&vault).await);
    vault.rename("Private", "Secret");
    assert!(is_told(&vault).await);
    vault.install.configure(&PRIVATE.replace("Private", "Secret"));
    assert!(!is_told(&vault).await);
    vault.assert_hosted_sees_only(&["Work/Plan.md"]).await;
    assert!(vault.server.reload(&vault.install, &PRIVATE.replace("Private", "Secret")).await);

    vault.rename("Secret", "Open");
    vault.install.succeeds("brain release secret").await;
    assert!(!is_told(&vault).await);
    let vault = vault.restart_after(|_| ()).await;
    eventually("they are found", async || vault.hosted().find("wombat").await.len() == 2).await;
}

#[tokio::test]
async fn a_move_writes_a_label_only_where_the_note_would_otherwise_fall() {
    let vault = Vault::new().await;
    let owner = vault.server.agent(&vault.install.key("own --zone sovereign --trust 100").await);
    for (path, to, text) in [
        ("Work/Plan.md", "Plan.md", "heron plan"),
        ("Private/Plan.md", "Private/Old.md", "wombat plan"),
        ("Private/Old.md", "Old.md", "---\nclassification: confidential\n---\nwombat plan"),
    ] {
        owner.call("brain_move", json!({"path": path, "to": to})).await.assert_allowed();
        assert_eq!(vault.install.brain().read(to), text);
    }
}

#[tokio::test]
async fn an_upstream_that_is_given_the_notes_or_the_data_is_warned_of() {
    let install = Install::with("").await;
    install.brain().write("Work/Plan.md", "heron");
    install.files.write("docs/a.txt", "");
    std::os::unix::fs::symlink(install.brain().path(""), install.files.path("link")).unwrap();
    let config = |given| format!("[upstreams.files]\ncommand = ['false', '{given}']");
    for given in ["docs", "https://example.org/data", "--root=docs"] {
        install.configure(&config(given));
        assert!(!install.run("check").await.stderr.contains("whatever their labels"), "{given}");
    }
    for given in [".", "/", "~", "data", "link", "docs/../link/Work", "--root=data", "data:/mnt"] {
        install.configure(&config(given));
        assert_mentions(&install.run("check").await.stderr, "whatever their labels");
    }
    let server = install.serve().await;
    eventually("it is logged", async || server.stderr().contains("whatever their labels")).await;
}

#[tokio::test]
async fn a_new_folder_with_a_note_of_an_old_name_does_not_release_the_archived_one() {
    let archived = |install: &Install| {
        let brain = install.brain();
        fs::rename(brain.path("Private"), brain.path("Archive")).unwrap();
        brain.write("Private/Plan.md", "wombat, a new plan");
    };
    let vault = Vault::new().await.restart_after(archived).await;
    vault.assert_hosted_sees_only(&["Work/Plan.md"]).await;
}
