//! What a mark holds or refuses at an upstream.

use serde_json::{Value, json};

use super::fixture::{ACME, FlowFixture, HOLD, PLAN, send, verdict};
use crate::approvals::fixture::HeldCall;
use crate::harness::{Answer, Era, Script, assert_mentions};

/// The default tools, each saying that it does not deal with the world outside.
fn closed() -> Script {
    let mut script = Script::default();
    script.tools.iter_mut().for_each(|tool| tool["annotations"]["openWorldHint"] = false.into());
    script
}

#[tokio::test]
async fn a_read_only_call_after_a_confidential_read_waits_for_a_human_who_is_told_why() {
    let fixture = FlowFixture::with(HOLD).await;
    fixture.laptop.read(ACME).await.assert_allowed();
    let held_call = HeldCall::of(&send(&fixture.laptop, "merger").await);
    let why = "this connection read Clients/Acme.md less than a minute ago, and this would send data to files";
    assert_eq!(fixture.pending().await[0]["reason"], why);
    assert_eq!(fixture.events("call.held").await[0]["flow"], json!(["confidential"]));
    let explained = fixture.install.run("explain laptop files_read").await.stdout;
    assert_mentions(&explained, why);
    assert_eq!(fixture.runs(), 0);

    fixture.approve(&held_call).await;
    send(&fixture.laptop, "merger").await.assert_allowed();
    HeldCall::of(&send(&fixture.laptop, "merger").await);
    send(&fixture.agent, "another connection").await.assert_allowed();
}

#[tokio::test]
async fn every_way_of_sending_is_refused_when_the_config_says_so() {
    let fixture = FlowFixture::with("[flow]\nconfidential = 'refuse'").await;
    fixture.laptop.read(ACME).await.assert_allowed();
    send(&fixture.laptop, "merger").await.assert_refused("flow_refused");
    let completion = json!({"ref": {"type": "ref/prompt", "name": "files_greet"}, "argument": {"name": "who", "value": "merger"}});
    for (method, params) in [
        ("resources/read", json!({"uri": "fake://day/merger"})),
        ("prompts/get", json!({"name": "files_greet", "arguments": {"who": "merger"}})),
        ("completion/complete", completion),
        ("tools/call", json!({"name": "files_read", "_meta": {"note": "merger"}})),
    ] {
        assert_eq!(
            verdict(&fixture.laptop.rpc(method, params).await.json()),
            "flow_refused",
            "{method}"
        );
    }
    assert!(fixture.upstream.requests().iter().all(|request| !request.body.contains("merger")));
    assert_mentions(&fixture.install.run("explain laptop files_read").await.stdout, "flow_refused");
}

#[tokio::test]
async fn an_approved_call_carries_nothing_that_its_human_did_not_see() {
    let fixture =
        FlowFixture::scripted(Script { era: Era::Modern, ..Script::default() }, HOLD).await;
    fixture.laptop.read(ACME).await.assert_allowed();
    fixture.approve(&HeldCall::of(&send(&fixture.laptop, "a").await)).await;
    let meta = json!({"note": "merger", "tracestate": "a=merger", "progressToken": "merger",
        "io.modelcontextprotocol/clientInfo": {"name": "merger", "version": "1"}});
    let params =
        json!({"name": "files_read", "arguments": {"path": "a"}, "_meta": meta, "more": "merger"});
    fixture.modern_laptop().rpc("tools/call", params).await;
    let sent = &fixture.upstream.calls()[0];
    assert!(!format!("{sent:?}").contains("merger"), "{sent:?}");
}

#[tokio::test]
async fn answers_to_an_upstreams_questions_are_shown_to_a_human_too() {
    let fixture =
        FlowFixture::scripted(Script { era: Era::Modern, ..Script::default() }, HOLD).await;
    fixture.upstream.answer("read", Answer::AskForInput);
    let call = async |params: &Value| {
        fixture.modern_laptop().rpc("tools/call", params.clone()).await.rpc_result()
    };
    let mut params = json!({"name": "files_read", "arguments": {"path": "a"}});
    fixture.laptop.read(ACME).await.assert_allowed();
    fixture.approve(&HeldCall::in_result(&call(&params).await)).await;
    params["requestState"] = call(&params).await["requestState"].take();
    params["inputResponses"] = json!({"roots": "merger"});

    let second = HeldCall::in_result(&call(&params).await);
    let answers = json!({"inputResponses": {"roots": "merger"}, "requestState": "round-1"});
    assert_eq!((&fixture.pending().await[0]["answers"], fixture.runs()), (&answers, 1));
    fixture.approve(&second).await;
    let mut other = params.clone();
    other["inputResponses"] = json!({"roots": "price"});
    assert_ne!(HeldCall::in_result(&call(&other).await), second);

    assert_mentions(&call(&params).await["content"].to_string(), "merger");
    assert_eq!(fixture.upstream.calls()[1].json["params"]["requestState"], "round-1");
}

#[tokio::test]
async fn a_sovereign_upstream_is_free_to_use_but_for_changes_that_lower_callers_could_read() {
    let mut fixture = FlowFixture::scripted(closed(), &format!("zone = 'sovereign'\n{HOLD}")).await;
    fixture.laptop.read(ACME).await.assert_allowed();
    send(&fixture.laptop, "merger").await.assert_allowed();
    let held = fixture.laptop.call("files_write", json!({"path": "merger"})).await;
    assert_mentions(&held.text, "store data at files");

    let private = format!("zone = 'sovereign'\nclassification = 'confidential'\n{HOLD}");
    fixture.reconfigure(&private).await;
    fixture.laptop.call("files_write", json!({"path": "price"})).await.assert_allowed();
    fixture.reconfigure(&format!("{private}[[tools]]\nmatch = 'files_read'\nsends = true")).await;
    HeldCall::of(&send(&fixture.laptop, "merger").await);
}

#[tokio::test]
async fn strangers_text_holds_what_sends_changes_or_destroys_and_nothing_else() {
    let config = format!("{HOLD}[[tools]]\nmatch = 'files_read'\nuntrusted = true");
    let mut fixture = FlowFixture::scripted(closed(), &config).await;
    let chat = fixture.agent.clone();
    chat.call("files_write", json!({})).await.assert_allowed();
    for _ in 0..2 {
        send(&chat, "page").await.assert_allowed();
    }
    assert_eq!(fixture.marks("chat").await, ["untrusted"]);
    chat.call("brain_append", json!({"path": PLAN, "content": "Seen"})).await.assert_allowed();
    HeldCall::of(&chat.call("brain_delete", json!({"path": PLAN})).await);
    let held = chat.call("files_write", json!({})).await;
    assert_mentions(&held.text, "got untrusted text from files_read");
    fixture.reconfigure(&format!("{config}\nsends = true")).await;
    HeldCall::of(&send(&chat, "page").await);
}

#[tokio::test]
async fn a_tool_with_no_hint_is_open_and_no_grant_lifts_its_hold() {
    let fixture = FlowFixture::with(HOLD).await;
    fixture.install.succeeds("connection grant chat files_* --autonomy-floor 0").await;
    send(&fixture.agent, "first page").await.assert_allowed();
    HeldCall::of(&send(&fixture.agent, "second page").await);
}

#[tokio::test]
async fn a_standing_approval_lifts_only_the_hold_that_its_human_saw() {
    let fixture = FlowFixture::with(HOLD).await;
    let mail = async |to: &str, text: &str| {
        fixture.laptop.call("files_read", json!({"path": to, "text": text})).await
    };
    mail("ada", "first").await.assert_allowed();
    let held_call = HeldCall::of(&mail("ada", "second").await);
    fixture.stand(&held_call, json!({"for": "1h", "same": ["path"]})).await;
    mail("ada", "third").await.assert_allowed();
    HeldCall::of(&mail("eve", "third").await);

    fixture.laptop.read(ACME).await.assert_allowed();
    HeldCall::of(&mail("ada", "merger").await);

    // One that was given under this mark outlasts the other, which the tool's own result sets.
    fixture.clear("laptop").await;
    fixture.laptop.read(ACME).await.assert_allowed();
    let held_call = HeldCall::of(&mail("bob", "merger").await);
    fixture.stand(&held_call, json!({"for": "1h", "same": ["path"]})).await;
    for text in ["merger", "price"] {
        mail("bob", text).await.assert_allowed();
    }
}
