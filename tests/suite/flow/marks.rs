//! What sets a mark, and what ends one.

use futures_util::future::join_all;
use serde_json::json;

use super::fixture::{ACME, FlowFixture, HOLD, PLAN, send};
use crate::approvals::fixture::{HeldCall, Workflow};
use crate::harness::{Answer, assert_mentions, eventually};

#[tokio::test]
async fn whatever_tells_of_a_confidential_note_marks_its_caller_unless_up_to_leaves_it_out() {
    let fixture = FlowFixture::with(HOLD).await;
    for (tool, arguments, takes_up_to) in [
        ("brain_query", json!({"query": "merger"}), true),
        ("brain_list", json!({}), true),
        ("brain_links", json!({"path": PLAN}), true),
        ("brain_history", json!({"path": ACME}), true),
        ("brain_read", json!({"path": ACME}), false),
        ("brain_read", json!({"path": ACME, "section": "Lawsuit"}), false),
        ("brain_edit", json!({"path": ACME, "old": "lawsuit", "new": "x"}), false),
        ("brain_edit", json!({"path": ACME, "old": "The merger", "new": "A merger"}), false),
    ] {
        if takes_up_to {
            let mut limited = arguments.clone();
            limited["up_to"] = "internal".into();
            let hosted = fixture.agent.call(tool, arguments.clone()).await;
            assert_eq!(fixture.laptop.call(tool, limited).await.text, hosted.text);
            assert!(fixture.marks("laptop").await.is_empty(), "{tool}");
        }
        let reply = fixture.laptop.call(tool, arguments).await;
        assert_eq!(fixture.marks("laptop").await, ["confidential"], "{tool}");
        let notice = reply.http.rpc_result()["content"][1]["text"].to_string();
        assert_mentions(&notice, "needs a human's approval");
        fixture.clear("laptop").await;
    }
    assert!(fixture.marks("chat").await.is_empty());
}

#[tokio::test]
async fn a_call_that_shows_no_confidential_note_marks_nobody() {
    let fixture = FlowFixture::with(HOLD).await;
    assert_eq!(fixture.laptop.find("roadmap").await, [PLAN]);
    fixture.laptop.read(PLAN).await.assert_allowed();
    fixture
        .laptop
        .call("brain_append", json!({"path": ACME, "content": "More"}))
        .await
        .assert_allowed();
    assert!(fixture.agent.read(ACME).await.is_error);
    assert!(fixture.events("mark.set").await.is_empty());
}

#[tokio::test]
async fn with_flow_off_nothing_is_marked_or_held() {
    let fixture = FlowFixture::with("").await;
    let read = fixture.laptop.read(ACME).await;
    assert_eq!(read.http.rpc_result()["content"].as_array().unwrap().len(), 1);
    send(&fixture.laptop, "merger").await.assert_allowed();
    assert!(fixture.events("mark.set").await.is_empty());
}

#[tokio::test]
async fn racing_reads_on_two_replicas_set_one_mark_that_both_see_and_the_ledger_names_no_note() {
    let fixture = FlowFixture::with(HOLD).await;
    let replica = fixture.install.serve().await;
    let agents = [fixture.laptop.clone(), replica.agent(&fixture.laptop_key)];
    for reply in join_all(agents.iter().cycle().take(16).map(|agent| agent.read(ACME))).await {
        reply.assert_allowed();
    }
    let set = fixture.events("mark.set").await;
    assert!(set.len() == 1 && set[0]["path_hash"].is_string(), "{set:?}");
    fixture.clear("laptop").await;

    // Each replica remembers the connection as it last saw it, with the mark or without.
    for [reader, sender] in [[0, 1], [1, 0], [1, 1]] {
        agents[sender].read(PLAN).await.assert_allowed();
        agents[reader].read(ACME).await.assert_allowed();
        HeldCall::of(&send(&agents[sender], "merger").await);
        fixture.clear("laptop").await;
    }
    assert_eq!((fixture.runs(), fixture.events("mark.lifted").await.len()), (0, 4));
    assert!(!json!(fixture.install.ledger().await).to_string().contains("Acme"));
}

#[tokio::test]
async fn an_upstream_marks_its_caller_before_progress_leaves_and_again_if_that_is_lifted() {
    let config = format!("classification = 'confidential'\nzone = 'sovereign'\n{HOLD}");
    let mut fixture = FlowFixture::with("").await;
    fixture.reconfigure(&config).await;
    fixture.upstream.answer("read", Answer::Hold);
    let meanwhile = async {
        fixture.upstream.await_holding(1).await;
        assert_eq!(fixture.marks("laptop").await, ["confidential", "untrusted"]);
        fixture.clear("laptop").await;
        fixture.upstream.answer("read", Answer::Echo);
    };
    let (reply, ()) = tokio::join!(send(&fixture.laptop, "a"), meanwhile);
    assert_eq!(fixture.marks("laptop").await, ["confidential", "untrusted"]);
    assert_mentions(&reply.http.rpc_result()["content"][1].to_string(), "strangers");
}

#[tokio::test]
async fn resources_prompts_and_their_lists_mark_too() {
    let config =
        format!("classification = 'confidential'\nzone = 'sovereign'\nuntrusted = false\n{HOLD}");
    let mut fixture = FlowFixture::with("").await;
    fixture.reconfigure(&config).await;
    for (method, params) in [
        ("resources/list", json!({})),
        ("resources/templates/list", json!({})),
        ("resources/read", json!({"uri": "fake://plan"})),
        ("prompts/get", json!({"name": "files_greet"})),
    ] {
        fixture.laptop.rpc(method, params).await.rpc_result();
        assert_eq!(fixture.marks("laptop").await, ["confidential"], "{method}");
        fixture.clear("laptop").await;
    }
    fixture.laptop.tools().await;
    fixture.agent.rpc("resources/list", json!({})).await.rpc_result();
    assert_eq!(fixture.events("mark.set").await.len(), 4);
}

#[tokio::test]
async fn a_workflow_brings_back_the_marks_that_it_was_written_under() {
    let fixture = FlowFixture::with(HOLD).await;
    let workflow = Workflow::start(&fixture.laptop, "Tidy up").await;
    fixture.laptop.read(ACME).await.assert_allowed();
    workflow.add("OBSERVATION", "The merger").await.assert_allowed();
    fixture.clear("laptop").await;

    let proposed = workflow.propose("files_read", "a", "INFORMATIONAL").await;
    HeldCall::of(&workflow.execute(&proposed).await);
    workflow.inspect().await.assert_allowed();
    assert_eq!(fixture.marks("laptop").await, ["confidential"]);
}

#[tokio::test]
async fn marks_last_while_their_connection_calls_and_lapse_once_it_stops() {
    let fixture = FlowFixture::with(HOLD).await;
    let database = &fixture.install.database;
    let lapse_at = async || {
        database.texts("SELECT CAST(lapse_at AS TEXT) FROM marks").await[0].parse::<i64>().unwrap()
    };
    fixture.laptop.read(ACME).await.assert_allowed();
    let first = lapse_at().await;

    // A replica that has not seen the connection yet reads the time as it is stored.
    database.execute("UPDATE marks SET lapse_at = lapse_at - 3600000").await;
    let replica = fixture.install.serve().await;
    replica.agent(&fixture.laptop_key).read(PLAN).await.assert_allowed();
    assert!(lapse_at().await >= first);

    let mut fixture = FlowFixture::with(HOLD).await;
    fixture.reconfigure(&format!("{HOLD}memory = '1s'")).await;
    fixture.laptop.read(ACME).await.assert_allowed();
    eventually("the mark lapses", async || fixture.marks("laptop").await.is_empty()).await;
    send(&fixture.laptop, "a").await.assert_allowed();
    let lifted = &fixture.events("mark.lifted").await[0];
    assert_eq!(json!([lifted["by"], lifted["marks"]]), json!(["server", ["confidential"]]));
}
