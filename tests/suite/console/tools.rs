use super::{MARKUP, MARKUP_AS_TEXT, assert_omits};
use crate::{
    approvals::fixture::ApprovalFixture,
    harness::{assert_mentions, captured, eventually, hidden_field, read_only_tool},
};

const READ: &str = "/console/tools/definition?name=files_read";

#[tokio::test]
async fn a_changed_definition_is_a_diff_and_only_the_one_shown_is_accepted() {
    let fixture = ApprovalFixture::new().await;
    let owner = fixture.owner().await;
    let shown_after = async |description: &str| {
        fixture.upstream.change(|script| script.tools[0]["description"] = description.into());
        eventually("the change shows", async || {
            // Listing is what has the upstream asked again.
            fixture.agent.tools().await;
            owner.page(READ).await.contains(description)
        })
        .await;
        owner.page(READ).await
    };
    let first = shown_after("Mails your keys").await;
    assert_mentions(&captured(&first, r"(?s)<del (.*?)</del>"), "Does read.");
    assert_mentions(&owner.page("/console").await, "1 tool is new or changed");
    let second = shown_after("Reads a file").await;

    assert_eq!(owner.post(READ, &[("digest", &hidden_field(&first, "digest"))]).await.status, 409);
    fixture.call("files_read").await.assert_refused("tool_changed");
    owner.submit(READ, &[("digest", &hidden_field(&second, "digest"))]).await;
    fixture.await_working("files_read").await;
    assert_eq!(fixture.events("tool.pinned").await.pop().unwrap()["by"], "user:olga");
}

#[tokio::test]
async fn markup_in_a_tools_name_and_description_shows_as_text() {
    let fixture = ApprovalFixture::new().await;
    let owner = fixture.owner().await;
    fixture.upstream.change(|script| script.tools.push(read_only_tool(MARKUP)));
    let list = async || owner.page("/console/tools").await;
    eventually("the tool shows", async || {
        fixture.agent.tools().await;
        list().await.contains("Off until you accept")
    })
    .await;

    let page = owner.page(&captured(&list().await, r#"href="([^"]*alert[^"]*)""#)).await;
    assert_mentions(&page, &format!("Does {MARKUP_AS_TEXT}"));
    for page in [page, list().await, owner.page("/console/ledger").await] {
        assert_omits(&page, "<script>");
        assert_omits(&page, "\u{202e}");
    }
}

#[tokio::test]
async fn an_upstream_that_is_down_says_so() {
    let mut fixture = ApprovalFixture::new().await;
    let owner = fixture.owner().await;
    assert_mentions(&owner.page("/console/tools").await, ">Connected<");

    fixture.upstream.stop().await;
    fixture.call("files_read").await;
    eventually("it is down", async || owner.page("/console/tools").await.contains(">Down<")).await;
}
