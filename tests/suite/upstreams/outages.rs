//! A dead, slow or garbled upstream gives its callers a clear error, and disturbs nothing else.

use std::time::Duration;

use serde_json::json;

use crate::harness::{
    Answer, Era, FakeUpstream, Install, Mounted, Script, assert_mentions, eventually,
};

#[tokio::test]
async fn an_upstream_that_is_down_at_the_start_stops_nothing_and_joins_later() {
    let (alive, mut dead) = (FakeUpstream::new(), FakeUpstream::new());
    let hanging = FakeUpstream::with(Script { hangs: true, ..Script::default() });
    dead.stop().await;
    let missing = "[upstreams.missing]\ncommand = ['./no-such-program']\n";
    let config =
        dead.config("dead") + &hanging.config("hanging") + &alive.config("alive") + missing;
    let mounted = Mounted::offering("alive_read", &config).await;

    mounted.call("alive_read").await.assert_allowed();
    mounted.agent.capture("Text").await.assert_allowed();
    dead.resume();
    mounted.await_working("dead_read").await;
}

#[tokio::test]
async fn an_upstream_that_dies_keeps_its_tools_and_a_call_is_known_not_to_have_run() {
    let (mut mail, other) = (FakeUpstream::new(), FakeUpstream::new());
    let mounted =
        Mounted::offering("mail_write", &(mail.config("mail") + &other.config("other"))).await;
    mail.stop().await;
    let mounted = mounted.restart().await;

    assert_eq!(mounted.offered("mail_").await, ["mail_delete", "mail_read", "mail_write"]);
    let reply = mounted.call("mail_write").await;
    assert!(reply.is_error && !reply.text.contains("may have run"), "{}", reply.text);
    assert_mentions(&reply.text, "mail");
    assert_eq!(mounted.outcome(&reply).await, "error");
    mounted.await_working("other_read").await;
}

#[tokio::test]
async fn an_expired_token_hides_no_tool_and_is_told_to_the_caller_and_the_operator() {
    let upstream = FakeUpstream::with(Script { token: Some("old"), ..Script::default() });
    let config = upstream.config("up") + "headers = { Authorization = 'Bearer old' }";
    let mounted = Mounted::offering("up_read", &config).await;
    upstream.change(|script| script.token = Some("new"));

    let reply = mounted.call("up_read").await;
    assert_mentions(&reply.text, "401");
    assert_eq!(mounted.outcome(&reply).await, "error");
    mounted.await_log("401").await;
    assert_eq!(mounted.offered("up_").await.len(), 3);
    assert_mentions(&mounted.install.fails("check").await, "401");
}

#[tokio::test]
async fn the_first_call_after_an_upstream_restarts_gets_a_new_session_and_runs_once() {
    let mut upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_write", &upstream.config("up")).await;
    mounted.call("up_write").await.assert_allowed();

    upstream.restart().await;
    // A command's worth of time, in which the server sees its idle connections close.
    assert_eq!(mounted.events("call.finished").await.len(), 1);
    mounted.call("up_write").await.assert_allowed();
    assert_eq!((upstream.calls().len(), upstream.admitted("initialize").len()), (2, 2));
}

#[tokio::test]
async fn an_upstream_that_restarts_in_another_era_is_followed() {
    let mut upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    for era in [Era::Modern, Era::Legacy] {
        upstream.change(|script| script.era = era);
        upstream.restart().await;
        mounted.await_working("up_read").await;
    }
    assert_eq!(upstream.calls().len(), 2);
}

#[tokio::test]
async fn a_lost_answer_is_asked_for_again_before_the_older_era_is_tried() {
    for failure in [Answer::Cut, Answer::Garble(502, "text/html", "Bad gateway")] {
        let answers = [("server/discover".to_owned(), failure)].into();
        let upstream =
            FakeUpstream::with(Script { era: Era::Modern, answers, ..Script::default() });
        let install = Install::with(&upstream.config("up")).await;
        let _server = install.serve().await;
        eventually("both eras are tried", async || upstream.count_requests() >= 3).await;
        let methods = [0, 1, 2].map(|index| upstream.requests()[index].json["method"].clone());
        assert_eq!(methods, ["server/discover", "server/discover", "initialize"]);
    }
}

#[tokio::test]
async fn a_write_that_gets_no_proper_answer_is_unknown_and_never_sent_again() {
    let (json, events) = ("application/json", "text/event-stream");
    let failures = [
        Answer::Cut,
        Answer::Garble(200, json, r#"{"jsonrpc":"2.0","result":{"content":["heron"#),
        Answer::Garble(200, json, r#"{"jsonrpc":"2.0","id":"other","result":{"content":[]}}"#),
        Answer::Garble(200, json, ""),
        Answer::Garble(200, "text/html", "<p>heron</p>"),
        Answer::Garble(200, events, "data: heron\n\n"),
        Answer::Garble(502, "text/plain", "heron"),
        Answer::Result(r#""heron""#.into()),
    ];
    for streams in [false, true] {
        let upstream = FakeUpstream::with(Script { streams, ..Script::default() });
        let mounted = Mounted::offering("up_write", &upstream.config("up")).await;
        for failure in &failures {
            upstream.answer("write", failure.clone());
            let reply = mounted.call("up_write").await;
            assert!(
                reply.is_error && reply.text.contains("may have run"),
                "{failure:?}: {reply:?}"
            );
            mounted.await_working("up_read").await;
        }

        let writes =
            upstream.calls().into_iter().filter(|call| call.json["params"]["name"] == "write");
        assert_eq!(writes.count(), failures.len());
        let mut finished = mounted.events("call.finished").await;
        finished.retain(|entry| entry["tool"] == "up_write" && entry["outcome"] == "unknown");
        assert_eq!(finished.len(), failures.len());
        mounted.install.assert_stored_nowhere("heron").await;
    }
}

#[tokio::test]
async fn a_slow_call_holds_up_no_other_and_ends_at_the_configured_timeout() {
    let upstream = FakeUpstream::new();
    upstream.answer("write", Answer::Hold);
    let config = upstream.config("patient") + &upstream.config("hasty") + "timeout = '2s'";
    let mounted = Mounted::offering("patient_write", &config).await;
    let slow = tokio::spawn(mounted.agent.call_request("patient_write", "{}").attempt());
    upstream.await_holding(1).await;
    mounted.call("patient_read").await.assert_allowed();

    mounted.await_working("hasty_read").await;
    let late = mounted.call("hasty_write").await;
    assert_mentions(&late.text, "timeout of 2s");
    assert_eq!(mounted.outcome(&late).await, "unknown");
    upstream.answer("write", Answer::Echo);
    assert_eq!(slow.await.unwrap().unwrap().rpc_result()["content"][0]["text"], "{}");
}

#[tokio::test]
#[ignore = "needs 35 seconds"]
async fn no_fixed_timeout_cuts_a_call_short_of_the_configured_one() {
    let upstream = FakeUpstream::new();
    upstream.answer("read", Answer::Hold);
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    let release = async {
        upstream.await_holding(1).await;
        tokio::time::sleep(Duration::from_secs(35)).await;
        upstream.answer("read", Answer::Echo);
    };
    tokio::join!(mounted.call("up_read"), release).0.assert_allowed();
}

#[tokio::test]
async fn a_reply_past_the_limit_is_refused_by_the_limits_name() {
    for streams in [false, true] {
        let upstream = FakeUpstream::with(Script { streams, ..Script::default() });
        let config = upstream.config("up") + "[limits]\nupstream_reply_bytes = 100000";
        let mounted = Mounted::offering("up_read", &config).await;

        let reply = mounted.agent.call("up_read", json!({"path": "x".repeat(100_000)})).await;
        assert_mentions(&reply.text, "upstream_reply_bytes");
        assert_eq!(mounted.outcome(&reply).await, "unknown");
        mounted.await_working("up_read").await;
    }
}

#[tokio::test]
async fn two_thousand_tools_are_listed_from_the_first_request_while_one_upstream_hangs() {
    let script = Script::with_tools((0..100).map(|n| format!("t{n}")));
    let upstreams: Vec<_> = (0..20).map(|_| FakeUpstream::with(script.clone())).collect();
    let config: String =
        upstreams.iter().enumerate().map(|(n, it)| it.config(&format!("up{n}"))).collect();
    let mounted = Mounted::offering("up0_t0", &config).await;
    eventually("all are pinned", async || mounted.offered("up").await.len() == 2000).await;

    upstreams[0].change(|script| script.hangs = true);
    let mounted = mounted.restart().await;
    assert_eq!(mounted.offered("up").await.len(), 2000);
    mounted.await_working("up19_t99").await;
}
