use serde_json::json;

use super::*;
use crate::harness::{Answer, FakeUpstream, Ntfy, Reply, assert_mentions, read_only_tool};

async fn notifying(ntfy: &Ntfy, upstream: &FakeUpstream) -> Mounted {
    let (sink, files) = (ntfy.config(&ntfy.token), upstream.config("files"));
    Mounted::offering("files_delete", &format!("limits.pending_approvals = 200\n{sink}{files}"))
        .await
}

async fn hold(mounted: &Mounted, path: &str) -> Reply {
    let reply = mounted.agent.call("files_delete", json!({"path": path})).await;
    assert_eq!(reply.verdict, "approval_required");
    reply
}

#[tokio::test]
#[ignore = "needs ntfy"]
async fn a_held_call_is_told_once_and_a_tap_opens_its_page() {
    let (ntfy, upstream) = (Ntfy::start().await, FakeUpstream::new());
    let mounted = notifying(&ntfy, &upstream).await;
    mounted.call("files_read").await.assert_allowed();
    let reply = hold(&mounted, "taxes").await;
    await_caught_up(&mounted.install, "phone").await;
    hold(&mounted, "taxes").await;
    await_caught_up(&mounted.install, "phone").await;

    let messages = ntfy.messages().await;
    let [message] = messages.as_slice() else { panic!("{messages:?}") };
    assert_eq!(message["title"], "Approval needed");
    assert_eq!(message["message"], "key:chat wants to run files_delete");
    assert_eq!(message["click"], reply.http.rpc_result()["_meta"]["doorward/approval"]["url"]);
    for private in ["taxes", &mounted.key, &ntfy.token] {
        assert!(!message.to_string().contains(private), "{message}");
    }
}

#[tokio::test]
#[ignore = "needs ntfy"]
async fn two_hundred_held_calls_are_all_told_within_the_default_rate_limit() {
    let (ntfy, upstream) = (Ntfy::start().await, FakeUpstream::new());
    let mounted = notifying(&ntfy, &upstream).await;
    for number in 0..200 {
        hold(&mounted, &number.to_string()).await;
    }
    await_caught_up(&mounted.install, "phone").await;

    let count = |message: &Value| {
        let title = message["title"].as_str().unwrap();
        title.strip_suffix(" approvals needed").map_or(1, |count| count.parse().unwrap())
    };
    assert_eq!(ntfy.messages().await.iter().map(count).sum::<u32>(), 200);
    assert!(!mounted.server.stderr().contains("a sink is failing"));
}

#[tokio::test]
#[ignore = "needs ntfy"]
async fn a_refusal_an_unknown_outcome_and_a_changed_tool_are_told_by_default() {
    let (ntfy, upstream) = (Ntfy::start().await, FakeUpstream::new());
    let mounted = notifying(&ntfy, &upstream).await;
    let confidential = json!({"content": "Acme", "classification": "confidential"});
    mounted.agent.call("capture", confidential).await.assert_refused("confidential_refused");
    upstream.answer("write", Answer::Cut);
    mounted.call("files_write").await;
    upstream.change(|script| script.tools.push(read_only_tool("new")));
    let mounted = mounted.restart().await;
    eventually("the tool is noticed", async || !mounted.events("tool.changed").await.is_empty())
        .await;
    await_caught_up(&mounted.install, "phone").await;

    let told = Value::from(ntfy.messages().await).to_string();
    assert_mentions(&told, "key:chat was refused capture, as its zone lacks the clearance");
    assert_mentions(&told, "files_write may or may not have run for key:chat");
    assert_mentions(&told, "files_new is new or changed, and waits for review");
}

#[tokio::test]
#[ignore = "needs ntfy"]
async fn check_tries_the_token_and_rings_no_phone() {
    let ntfy = Ntfy::start().await;
    let install = Install::with(&ntfy.config(&ntfy.token)).await;
    assert_mentions(&install.succeeds("check").await, "ok    sink phone: ntfy");
    install.configure(&ntfy.config("tk_00000000000000000000000000000"));
    assert_mentions(&install.fails("check").await, "it answered 401; check its credential");
    assert!(ntfy.messages().await.is_empty());
}

#[tokio::test]
#[ignore = "needs ntfy"]
async fn once_half_the_days_burst_is_spent_other_news_waits_and_goes_with_the_next_approval() {
    let (ntfy, upstream) = (Ntfy::start().await, FakeUpstream::new());
    let sink = format!("{}\nmessages_per_day = 10\n", ntfy.config(&ntfy.token));
    let mounted = Mounted::offering("files_delete", &(sink + &upstream.config("files"))).await;
    let secret = json!({"content": "Text", "classification": "confidential"});
    for _ in 0..6 {
        mounted.agent.call("capture", secret.clone()).await.assert_refused("confidential_refused");
        tokio::time::sleep(Duration::from_millis(1300)).await;
    }
    let routine = ntfy.messages().await.len();
    assert!(routine <= 3, "{routine}");

    hold(&mounted, "taxes").await;
    await_caught_up(&mounted.install, "phone").await;
    let messages = ntfy.messages().await;
    assert_eq!(
        (messages.len(), &messages[routine]["title"]),
        (routine + 1, &json!("Approval needed"))
    );
    assert_mentions(messages[routine]["message"].as_str().unwrap(), "capture");
}
