//! With `CONSOLE_SCREENSHOTS` set to a folder, these also leave a picture of every page there.

use serde_json::json;

use super::{MARKUP, SINKS, invitation};
use crate::{
    approvals::fixture::ApprovalFixture,
    harness::{Install, PASSWORD, assert_mentions, in_browser, read_only_tool},
};

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn an_owner_goes_from_first_start_to_a_receipt_and_a_revocation() {
    let install = Install::new().await;
    let server = install.serve().await;
    install.brain().write("Drafts/Old plan.md", "# Old plan\n\nSuperseded in May.\n");

    let job = json!({"url": server.url(), "invitation": invitation(&server)});
    install.files.write("receipt.json", in_browser("console/first-day.ts", job).await);

    let key = install.succeeds("ledger key").await;
    let story = install.succeeds(&format!("receipt verify receipt.json --key {key}")).await;
    assert_mentions(&story, "approved by user:ada");
    assert_mentions(&story, "It ran and succeeded");
    assert!(install.brain().notes().is_empty());
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn full_pages_hostile_text_and_a_huge_argument_stay_readable() {
    let fixture = ApprovalFixture::with(SINKS).await;
    fixture.install.user("ada --role owner");
    fixture.upstream.change(|script| {
        script.tools.push(read_only_tool(MARKUP));
        script.tools[0]["description"] = format!("Does read. {MARKUP}").into();
    });
    fixture.await_offered("files_read", false).await;

    let job = json!({"url": fixture.server.url(), "key": fixture.key, "password": PASSWORD, "markup": MARKUP});
    in_browser("console/hard-cases.ts", job).await;

    assert_eq!(fixture.runs(), 1);
}
