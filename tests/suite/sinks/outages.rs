use futures_util::future::join_all;
use serde_json::json;

use super::*;
use crate::harness::{Loki, ReceiverMode, Signal, assert_mentions};

const CALLERS: usize = 20;
const CALLS_EACH: usize = 50;

#[tokio::test]
async fn a_dead_sink_holds_up_nothing_and_gets_every_entry_in_order_after_a_kill() {
    let (receiver, loki) = (Receiver::start().await, Loki::start().await);
    let config = format!("{COPY}{}[sinks.logs]\n{}", webhook(&receiver), loki.keys());
    let Mounted { agent, server, install, .. } = serving(&config).await;
    for sink in ["audit", "logs"] {
        await_caught_up(&install, sink).await;
    }
    let delivered = exported(&install).await.len();
    receiver.behave(ReceiverMode::Hang);
    loki.front.behave(ReceiverMode::Hang);
    agent.call(TOOL, json!({})).await.assert_allowed();
    eventually("both hang", async || receiver.hanging() > 0 && loki.front.hanging() > 0).await;

    join_all((0..CALLERS).map(async |_| {
        for _ in 0..CALLS_EACH {
            agent.call(TOOL, json!({})).await.assert_allowed();
        }
    }))
    .await;
    await_caught_up(&install, "copy").await;
    let ledger = exported(&install).await;
    assert!(ledger.len() > 2000 && entries(&install.files.read("copy.jsonl")) == ledger);
    assert_eq!(status(&install, "logs").await["lag"], ledger.len() - delivered);

    server.stop(Signal::SIGKILL).await;
    backdate(&install, delivered..1500, Duration::from_hours(8 * 24)).await;
    receiver.behave(ReceiverMode::Accept);
    loki.front.behave(ReceiverMode::Accept);
    let _server = install.serve().await;
    for sink in ["audit", "logs"] {
        await_caught_up(&install, sink).await;
        assert_eq!(status(&install, sink).await["rejected"], 0);
    }
    let ledger = exported(&install).await;
    assert_mentions(&ledger[delivered], r#""was":"#);
    assert!(entries(&receiver.text()) == ledger, "the webhook's entries differ");
    assert!(entries(&loki.text().await) == ledger, "Loki's entries differ");
}

#[tokio::test]
async fn a_failing_sink_is_reported_loses_nothing_and_recovers_by_itself() {
    let receiver = Receiver::start().await;
    receiver.behave(ReceiverMode::Fail(401));
    let mounted = serving(&webhook(&receiver)).await;
    let install = &mounted.install;
    await_error(install, "audit", "it answered 401; check its credential").await;
    let since = status(install, "audit").await["failing_since"].take();
    assert_mentions(&install.succeeds("sink list").await, since.as_str().unwrap());

    // It refuses a probe as well, so the entries are not at fault.
    receiver.behave(ReceiverMode::Fail(400));
    await_error(install, "audit", "it answered 400").await;
    assert_eq!(status(install, "audit").await["failing_since"], since);

    receiver.behave(ReceiverMode::Accept);
    await_caught_up(install, "audit").await;
    assert_eq!(entries(&receiver.text()), exported(install).await);
    let status = status(install, "audit").await;
    assert_eq!((&status["rejected"], &status["last_error"]), (&json!(0), &Value::Null));
}

#[tokio::test]
async fn an_entry_that_is_never_accepted_is_counted_and_blocks_none_behind_it() {
    let receiver = Receiver::start().await;
    receiver.behave(ReceiverMode::Reject("key:odd"));
    let install = Install::with(&webhook(&receiver)).await;
    for name in ["first", "odd", "third"] {
        install.key(name).await;
    }
    let _server = install.serve().await;
    await_caught_up(&install, "audit").await;

    let mut ledger = exported(&install).await;
    assert_mentions(&ledger.remove(1), "key:odd");
    assert_eq!(entries(&receiver.text()), ledger);
    let status = status(&install, "audit").await;
    assert_eq!((&status["rejected"], &status["failing_since"]), (&json!(1), &Value::Null));
    assert_eq!(status["last_error"], "entry 1 was skipped: it answered 400");
}

#[tokio::test]
async fn a_sink_that_takes_the_probe_but_no_line_is_failing_and_does_not_lose_the_ledger() {
    let receiver = Receiver::start().await;
    receiver.behave(ReceiverMode::Reject("event"));
    let mounted = serving(&webhook(&receiver)).await;
    for _ in 0..10 {
        mounted.call(TOOL).await.assert_allowed();
    }
    let install = &mounted.install;
    await_error(install, "audit", "it answered 400 to line after line").await;
    let status = status(install, "audit").await;
    assert!(status["rejected"] == 10 && status["failing_since"].is_string(), "{status}");

    receiver.behave(ReceiverMode::Accept);
    await_caught_up(install, "audit").await;
    let (ledger, got) = (exported(install).await, entries(&receiver.text()));
    assert!(got.len() + 10 >= ledger.len() && ledger.ends_with(&got), "{got:?}");
}

#[tokio::test]
async fn a_failure_ends_when_a_new_filter_leaves_nothing_to_send() {
    let receiver = Receiver::start().await;
    receiver.behave(ReceiverMode::Fail(503));
    let phone = format!("[sinks.phone]\nkind = 'ntfy'\nurl = '{}'\ntopic = 'a'\n", receiver.url);
    let mut mounted = serving(&format!("{phone}events = ['call.*']")).await;
    mounted.call(TOOL).await.assert_allowed();
    await_error(&mounted.install, "phone", "503").await;
    assert!(mounted.reload(&phone).await);
    let is_over = async || status(&mounted.install, "phone").await["failing_since"].is_null();
    eventually("the failure is over", is_over).await;
}

#[tokio::test]
async fn a_human_hears_once_of_a_sink_that_has_been_failing_for_five_minutes() {
    let (dead, phone) = (Receiver::start().await, Receiver::start().await);
    dead.behave(ReceiverMode::Fail(503));
    let config = format!("[sinks.phone]\nkind = 'ntfy'\nurl = '{}'\ntopic = 'a'\n", phone.url);
    let mounted = serving(&(config + &webhook(&dead))).await;
    await_error(&mounted.install, "audit", "503").await;
    let Mounted { server, install, key, .. } = mounted;
    server.stop(Signal::SIGTERM).await;
    assert_eq!(phone.text(), "");

    let since = jiff::Timestamp::now() - Duration::from_mins(5);
    let record = json!({"failure": {"since": since, "cause": "it answered 503"}});
    let sql = format!("UPDATE sink_health SET record = '{record}' WHERE sink = 'audit'");
    install.database.execute(&sql).await;
    let mounted = Mounted { server: install.serve().await, agent: mounted.agent, install, key };
    let is_noted = async || {
        let records = mounted.install.database.texts("SELECT record FROM sink_health").await;
        records.concat().contains(r#""announced":[{"sink":"audit""#)
    };
    eventually("the outage is announced", is_noted).await;

    let mounted = mounted.restart().await;
    let confidential = json!({"content": "Acme", "classification": "confidential"});
    mounted.agent.call("capture", confidential).await.assert_refused("confidential_refused");
    await_caught_up(&mounted.install, "phone").await;
    assert_eq!(phone.posts().len(), 2, "{}", phone.text());
    assert_mentions(&phone.posts()[0].body, "The sink audit has been failing for five minutes");
    assert_mentions(&phone.posts()[1].body, "key:chat was refused capture");
}

#[tokio::test]
async fn any_number_of_rejected_lines_is_skipped_by_a_sink_that_takes_others() {
    let receiver = Receiver::start().await;
    receiver.behave(ReceiverMode::Reject(TOOL));
    let mounted = serving(&webhook(&receiver)).await;
    for _ in 0..12 {
        mounted.call(TOOL).await.assert_allowed();
    }
    mounted.install.key("later").await;
    await_caught_up(&mounted.install, "audit").await;
    assert_mentions(&receiver.text(), "key:later");
    assert_eq!(status(&mounted.install, "audit").await["rejected"], 24);
}
