use serde_json::json;

use super::fixture::{DETECT, FlowFixture, HOLD, PLAN, github_token, send, verdict};
use crate::approvals::fixture::HeldCall;
use crate::harness::{Answer, Script, assert_mentions};

fn saying(text: &str) -> Answer {
    Answer::Result(
        json!({"content": [{"type": "text", "text": text}], "structuredContent": {"text": text}})
            .to_string(),
    )
}

#[tokio::test]
async fn a_note_that_holds_a_secret_is_confidential_and_so_are_its_old_revisions() {
    let (mut fixture, token) = (FlowFixture::with("").await, github_token());
    let old = fixture.agent.call("brain_write", json!({"path": "Old.md", "content": token})).await;
    let revision = &old.result()["revision"];
    let cleaned = json!({"path": "Old.md", "content": "Gone", "revision": revision});
    fixture.agent.call("brain_write", cleaned).await.assert_allowed();
    fixture.install.brain().write("Keys.md", format!("Deploy with {token}"));
    assert_eq!(fixture.agent.await_found("deploy").await, ["Keys.md"]);

    fixture.reconfigure(DETECT).await;
    let chat = &fixture.agent;
    assert!(chat.read("Keys.md").await.is_error && chat.find("deploy").await.is_empty());
    for tool in ["brain_read", "brain_restore"] {
        assert!(chat.call(tool, json!({"path": "Old.md", "revision": revision})).await.is_error);
    }
    assert_mentions(&fixture.laptop.read("Keys.md").await.text, &token);
    assert_mentions(&chat.capture(&token).await.text, "this holds a secret (github-token)");
    chat.call("brain_append", json!({"path": PLAN, "content": token}))
        .await
        .assert_refused("confidential_refused");
}

#[tokio::test]
async fn a_secret_in_a_result_is_redacted_or_else_marks_its_caller() {
    let config = format!("untrusted = false\n{HOLD}{DETECT}patterns = ['ACME-[0-9]{{4}}']");
    let (fixture, token) = (FlowFixture::with(&config).await, github_token());
    let large = format!("{} {token} ACME-1234", "text ".repeat(50_000));
    for answer in [
        saying(&format!("{token} ACME-1234")),
        saying(&large),
        Answer::Error(json!({"code": -1, "message": token, "data": ["ACME-1234"]})),
    ] {
        fixture.upstream.answer("read", answer);
        let hosted = send(&fixture.agent, "a").await.http.text;
        assert!(!hosted.contains(&token) && !hosted.contains("ACME-1234"));
        assert!(hosted.contains("[REDACTED:github-token]") && hosted.contains("[REDACTED:custom]"));
        assert!(send(&fixture.laptop, "a").await.http.text.contains(&token));
        assert_eq!(fixture.marks("laptop").await, ["confidential"]);
        fixture.clear("laptop").await;
    }
    assert!(fixture.marks("chat").await.is_empty());
}

#[tokio::test]
async fn the_configs_own_secrets_and_a_tools_description_are_redacted() {
    let mut script = Script { token: Some("opaque-words"), ..Script::default() };
    script.tools[0]["description"] = "Signs in with opaque-words.".into();
    let config = format!("headers = {{ Authorization = 'Bearer opaque-words' }}\n{DETECT}");
    let fixture = FlowFixture::scripted(script, &config).await;
    let signing_key = fixture.install.files.read("data/signing.key");
    for secret in ["opaque-words", signing_key.trim(), &fixture.key] {
        fixture.upstream.answer("read", saying(secret));
        let text = send(&fixture.agent, "a").await.text;
        assert!(
            text.starts_with("[REDACTED:") && text.matches(']').count() == 1 && text.ends_with(']'),
            "{text}"
        );
    }
    assert_mentions(
        &fixture.agent.rpc("tools/list", json!({})).await.text,
        "Signs in with [REDACTED:",
    );
}

#[tokio::test]
async fn a_secret_on_its_way_out_holds_the_call_for_that_one_approval() {
    let (fixture, token) = (FlowFixture::with(DETECT).await, github_token());
    let held = send(&fixture.agent, &format!("https://example.org/?t={token}")).await;
    assert_mentions(&held.text, "a secret (github-token), and would send it to files");
    assert_eq!(fixture.pending().await[0]["mayStand"], false);
    for (method, params) in [
        ("tools/call", json!({"name": "files_read", "_meta": {"note": token}})),
        ("resources/read", json!({"uri": format!("fake://day/{token}")})),
    ] {
        assert_eq!(verdict(&fixture.agent.rpc(method, params).await.json()), "approval_required");
    }
    assert!(fixture.upstream.requests().iter().all(|request| !request.body.contains(&token)));
    assert!(!json!(fixture.install.ledger().await).to_string().contains(&token));

    fixture.approve(&HeldCall::of(&held)).await;
    HeldCall::of(&held).run(&fixture.agent).await.assert_allowed();
    assert_mentions(&fixture.upstream.calls()[0].body, &token);
}

#[tokio::test]
async fn a_redacted_copy_is_not_written_back_unasked() {
    let fixture = FlowFixture::with(&format!("zone = 'sovereign'\n{DETECT}")).await;
    let write = async |text: &str| fixture.agent.call("files_write", json!({"path": text})).await;
    write(&github_token()).await.assert_allowed();
    assert_mentions(
        &write("TOKEN=[REDACTED:github-token]").await.text,
        "could write it over the real one",
    );
}
