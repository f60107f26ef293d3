//! A page says what is so.

use serde_json::json;

use super::{SINKS, assert_omits};
use crate::{
    approvals::fixture::ApprovalFixture,
    harness::{assert_mentions, captured, eventually},
    oauth::app::{App, LOCAL, OAuthFixture, Tokens, parameter},
};

#[tokio::test]
async fn a_tools_row_shows_its_choice_says_what_comes_of_it_and_has_a_way_back() {
    let fixture = ApprovalFixture::new().await;
    let (owner, chat) = (fixture.owner().await, fixture.chat_page().await);
    let row = format!("{chat}?tool=brain_delete");
    for (choice, said) in [
        ("deny", "is now refused"),
        ("allow", "runs with no approval"),
        ("default", "waits for an approval"),
    ] {
        let page = owner.submit(&row, &[("change", choice)]).await;
        assert_mentions(&page, said);
        assert_eq!(
            captured(&page, r#"tool=brain_delete#[^>]*value="(\w+)" aria-pressed="true""#),
            choice
        );
    }
    assert_eq!(fixture.install.list("connection list").await[0]["grants"], json!([]));
    let refused = owner.post(&row, &[("change", "ask"), ("trust", "100")]).await;
    assert_mentions(&refused.text, "no grant can make it ask");
}

#[tokio::test]
async fn a_limit_that_matches_nothing_is_warned_of() {
    let fixture = ApprovalFixture::new().await;
    let (owner, chat) = (fixture.owner().await, fixture.chat_page().await);
    fixture.install.brain().write("Projects/Plan.md", "");
    for folder in ["Porjects", "Projects/*", "Projects,Reference"] {
        let answer = owner.post(&chat, &[("change", "settings"), ("read_folders", folder)]).await;
        assert!(
            answer.status == 422 || owner.page(&chat).await.contains("note is in the folder"),
            "{folder}"
        );
    }
    assert_omits(
        &owner.submit(&chat, &[("change", "settings"), ("read_folders", "projects")]).await,
        "note is in the folder",
    );
    let grant = [("change", "grant"), ("tools", "brain_delete,brain_move"), ("access", "false")];
    assert_mentions(&owner.submit(&chat, &grant).await, "matches no tool");
}

#[tokio::test]
async fn a_dead_sink_or_upstream_has_a_banner_and_a_withdrawn_tool_an_entry() {
    let fixture =
        ApprovalFixture::with(&format!("{SINKS}[upstreams.gone]\ncommand = ['false']")).await;
    let owner = fixture.owner().await;
    for banner in ["The sink misplaced is failing", "The upstream gone is down"] {
        eventually(banner, async || owner.page("/console").await.contains(banner)).await;
    }
    fixture.upstream.change(|script| drop(script.tools.remove(0)));
    assert_eq!(fixture.await_event("tool.withdrawn").await["tool"], "files_read");
}

#[tokio::test]
async fn going_back_to_deny_signs_the_client_out_and_allowing_again_makes_no_second_connection() {
    let fixture = OAuthFixture::new().await;
    let app = App::register(&fixture.server, LOCAL).await;
    fixture.code(&app, &[]).await;
    let tokens =
        Tokens::of(&app.redeem(&fixture.server, &fixture.code(&app, &[]).await, &[]).await);
    assert_mentions(&app.answered(&fixture.ada, &[], &[]).await.text, "allowed this already");
    assert_eq!(fixture.status_with(&tokens.access).await, 200);
    assert_omits(&fixture.ada.page("/console/connections").await, "Signed out");

    let denied = app.answered(&fixture.ada, &[], &[("answer", "deny")]).await;
    assert_eq!(parameter(&denied, "error"), "access_denied");
    assert_eq!(fixture.status_with(&tokens.access).await, 401);
    assert_mentions(&fixture.ada.page("/console/connections").await, "Signed out");
    let made = fixture.recorded("connection.created", "principal").await;
    assert_eq!(made.iter().filter(|it| *it == "client:chat").count(), 1);
}

#[tokio::test]
async fn the_wrong_account_is_named_and_can_be_left_for_the_same_page() {
    let fixture = ApprovalFixture::new().await;
    let auditor = fixture.person("aud --role auditor").await;
    let consent = App::register(&fixture.server, LOCAL).await.consent_page(&[]);
    for page in ["/console/tools", &consent] {
        let refused = auditor.get(page).await;
        assert_eq!(refused.status, 403);
        assert_mentions(&refused.text, "signed in as <strong>aud</strong>");
    }
    let left = auditor.post("/console/sign-out", &[("next", "/console/tools")]).await;
    assert_eq!(left.header("location"), "/console/sign-in?next=%2Fconsole%2Ftools");
}
