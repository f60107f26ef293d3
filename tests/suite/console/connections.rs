use serde_json::{Value, json};

use super::{MARKUP, assert_omits};
use crate::{
    approvals::fixture::{ApprovalFixture, DELETE},
    harness::{Install, assert_mentions, captured, eventually, form_fields},
};

const NEW: &str = "/console/connections/new";

#[tokio::test]
async fn a_key_is_shown_once_with_set_up_for_each_client() {
    let fixture = ApprovalFixture::new().await;
    let owner = fixture.owner().await;
    let fields = [("name", "laptop"), ("zone", "sovereign"), ("trust", "90"), ("expires", "7d")];
    let page = owner.post(NEW, &fields).await.text;

    let key = captured(&page, r"(dw_live_\w+)");
    for client in ["Claude Code", "Claude Desktop", "Codex", "Cursor"] {
        let set_up = captured(&page, &format!(r"(?s)>{client}<(.*?)</details>"));
        assert_mentions(&set_up, &key);
        assert_mentions(&set_up, &format!("{}/mcp", fixture.server.url()));
    }
    assert_eq!(fixture.server.agent(&key).capture("Text").await.result()["zone"], "sovereign");
    let made = fixture.install.list("connection list").await[1].take();
    assert_eq!((&made["trust"], &made["owner"]), (&json!(90), &json!("olga")));
    assert!(made["expires_at"].is_string());
    fixture.install.assert_stored_nowhere(&key).await;
}

#[tokio::test]
async fn a_refused_form_names_the_fault_and_keeps_what_was_typed() {
    let fixture = ApprovalFixture::new().await;
    let owner = fixture.owner().await;
    for (field, value, fault) in [
        ("name", MARKUP, "cannot name a connection"),
        ("name", "chat", "chat"),
        ("trust", "101", "Trust: write a whole number from 0 to 100"),
        ("zone", "moon", "moon"),
        ("write_folders", "../up", "Write folders: "),
    ] {
        let refused =
            owner.post(NEW, &[("name", "new"), ("read_folders", "Kept"), (field, value)]).await;
        assert_eq!(refused.status, 422);
        assert_mentions(&captured(&refused.text, r#"role="alert">(.*)"#), fault);
        assert_mentions(&refused.text, ">Kept</textarea>");
        assert_omits(&refused.text, "<script>");
    }
    assert_eq!(fixture.install.list("connection list").await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn settings_are_saved_and_come_back_as_they_were_typed() {
    let fixture = ApprovalFixture::new().await;
    let (owner, chat) = (fixture.owner().await, fixture.chat_page().await);
    let folders = "🗂\u{fe0f} Projects\r\n\r\nA, B/";
    let fields = [
        ("change", "settings"),
        ("trust", "85"),
        ("write_floor", "internal"),
        ("read_folders", folders),
    ];

    assert_mentions(&owner.submit(&chat, &fields).await, ">🗂\u{fe0f} Projects\nA, B</textarea>");
    let saved = fixture.install.list("connection list").await[0].take();
    assert_eq!(saved["read_folders"], json!(["🗂\u{fe0f} Projects", "A, B"]));
    assert_eq!((&saved["zone"], &saved["write_floor"]), (&json!("us-nexus"), &json!("internal")));
    fixture.delete("a").await.assert_allowed();
}

#[tokio::test]
async fn the_verdict_shown_after_each_grant_is_the_one_that_a_call_gets() {
    let fixture = ApprovalFixture::new().await;
    let (owner, chat) = (fixture.owner().await, fixture.chat_page().await);
    for (change, tools, shown, verdict) in [
        ("allow", "", "Runs alone", "allowed"),
        ("ask", "", "Asks you", "approval_required"),
        ("deny", "", "Not granted", "not_granted"),
        ("clear", DELETE, "Asks you", "approval_required"),
        ("grant", "files_*", "Runs alone", "allowed"),
    ] {
        let fields =
            [("change", change), ("tool", DELETE), ("tools", tools), ("autonomy_floor", "10")];
        let page = owner.submit(&chat, &fields).await;
        let badge = format!(r#"(?s)<code>{DELETE}</code> <span.*?class="badge \w+">([^<]*)"#);
        assert_eq!(captured(&page, &badge), shown);
        assert_eq!(fixture.delete(change).await.verdict, verdict);
    }
}

#[tokio::test]
async fn a_connection_shows_its_last_use_and_own_feed_and_an_old_page_cannot_revoke_its_namesake() {
    let fixture = ApprovalFixture::new().await;
    let (owner, chat) = (fixture.owner().await, fixture.chat_page().await);
    assert_mentions(&owner.page(&chat).await, "no calls yet");
    let others = fixture.caller("other").await.capture("Text").await;
    let own = fixture.agent.capture("Text").await;
    eventually("its call shows", async || owner.page(&chat).await.contains(own.receipt())).await;
    let page = owner.page(&chat).await;
    assert_mentions(&page, "last call");
    assert_omits(&page, others.receipt());

    assert_mentions(&owner.submit(&chat, &[("change", "revoke")]).await, "Revoked");
    assert_eq!(fixture.agent.capture("Text").await.http.status, 401);

    let namesake = fixture.caller("chat").await;
    assert_mentions(&owner.submit(&chat, &[("change", "revoke")]).await, "Revoked");
    assert_eq!(owner.post(&chat, &[("change", "settings"), ("trust", "0")]).await.status, 409);
    namesake.capture("Text").await.assert_allowed();
}

#[tokio::test]
async fn the_bundles_are_public_and_built_from_the_public_url() {
    let install = Install::with("public_url = 'https://brain.example.org'").await;
    install.key("chat").await;
    let server = install.serve().await;
    let mcp = "https://brain.example.org/mcp";

    let manifest = server.get("/mcp/manifest.json").await.json();
    assert_eq!(manifest["url"], mcp);
    let path = |link: &Value| captured(link.as_str().unwrap(), r"^https://brain\.example\.org(.*)");
    let tool = server.get(&path(&manifest["bundles"]["openaiConnector"])).await.json();
    assert_eq!(
        [&tool["type"], &tool["server_label"], &tool["server_url"]],
        ["mcp", "doorward", mcp]
    );
    let skill = server.get(&path(&manifest["bundles"]["claudeSkill"])).await.text;
    assert!(skill.starts_with("---\nname: doorward\ndescription: "));
    assert_mentions(&skill, mcp);
}

#[tokio::test]
async fn an_old_tab_saves_only_what_its_user_changed() {
    let fixture = ApprovalFixture::new().await;
    let (owner, chat) = (fixture.owner().await, fixture.chat_page().await);
    fixture.install.succeeds("connection set chat --zone sovereign --read-folders A,B").await;
    let old_tab = form_fields(&owner.page(&chat).await, "trust");
    fixture
        .install
        .succeeds("connection set chat --zone us-nexus --read-folders A --write-folders A/B")
        .await;

    let changes = [("change", "settings"), ("trust", "70"), ("read_folders", "A\r\nB")];
    assert_eq!(owner.post_form(&chat, &old_tab, &changes).await.status, 303);
    let saved = fixture.install.list("connection list").await[0].take();
    let settings = ["trust", "zone", "read_folders", "write_folders"].map(|name| &saved[name]);
    assert_eq!(json!(settings), json!([70, "us-nexus", ["A"], ["A/B"]]));
}
