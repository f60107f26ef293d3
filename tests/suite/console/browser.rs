//! With `CONSOLE_SCREENSHOTS` set to a folder, these also leave a picture of every page there.

use serde_json::json;

use super::{MARKUP, SINKS, invitation};
use crate::oauth::app::{App, LOCAL};
use crate::{
    approvals::fixture::ApprovalFixture,
    harness::{Install, PASSWORD, assert_mentions, go_verifier, in_browser, read_only_tool},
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

#[tokio::test]
#[ignore = "needs Chromium, Node and Go"]
async fn on_a_phone_a_passkey_is_enrolled_and_approves_a_call_that_another_verifier_then_proves() {
    let fixture = ApprovalFixture::new().await;
    fixture.install.user("ada --role owner");
    let (request, other) = (fixture.held("a").await, fixture.held("b").await);
    fixture.held("c").await;

    let url = fixture.server.url().replace("127.0.0.1", "localhost");
    let job = json!({"url": url, "password": PASSWORD, "page": request.page()});
    in_browser("console/passkey.ts", job).await;

    let key = fixture.install.succeeds("ledger key").await;
    for (path, signed, not_signed) in [("a", &request, &other), ("b", &other, &request)] {
        let ran = fixture.delete(path).await;
        assert_mentions(&fixture.summary_of(&ran).await, "user:ada, who signed with the passkey");
        let receipt = fixture.install.files.read("receipt.json");
        assert_mentions(
            &go_verifier("passkey", &key, &receipt, &signed.digest).unwrap(),
            "user:ada",
        );
        assert_mentions(
            &go_verifier("passkey", &key, &receipt, &not_signed.digest).unwrap_err(),
            "another",
        );
    }
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn a_hurried_person_on_a_phone_clears_a_long_queue_and_decides_nothing_by_accident() {
    let fixture = ApprovalFixture::new().await;
    fixture.install.user("ada --role owner");
    let (key, timid) = (&fixture.key, fixture.install.key("timid --trust 10").await);
    let paragraph = "A long paragraph of the kind that notes have. ".repeat(30);
    fixture
        .install
        .brain()
        .write("Plan.md", format!("{paragraph}\n").repeat(3) + &paragraph + "Pay 10.\n");

    let job =
        json!({"url": fixture.server.url(), "key": key, "timid": timid, "password": PASSWORD});
    in_browser("console/hurried.ts", job).await;

    assert_eq!(fixture.events("approval.standing_ended").await.len(), 1);
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn forms_survive_a_double_click_and_a_stale_tab() {
    let fixture = ApprovalFixture::new().await;
    fixture.install.user("ada --role owner");
    fixture.upstream.change(|script| script.tools[0]["description"] = "Changed.".into());
    fixture.await_offered("files_read", false).await;
    let consent = App::register(&fixture.server, LOCAL).await.consent_page(&[]);

    let (url, chat) = (fixture.server.url(), fixture.chat_page().await);
    let job = json!({"url": url, "key": fixture.key, "password": PASSWORD, "consent": consent, "chat": chat});
    in_browser("console/twice.ts", job).await;

    for (event, count) in [
        ("connection.created", 3),
        ("approval.decided", 4),
        ("notes.undone", 1),
        ("user.created", 2),
        ("connection.revoked", 1),
        ("oauth.ended", 1),
    ] {
        assert_eq!(fixture.events(event).await.len(), count, "{event}");
    }
}
