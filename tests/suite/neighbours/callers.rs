//! Work whose cost a caller chooses.

use futures_util::{StreamExt, future::join_all, stream};
use serde_json::json;

use crate::{
    approvals::fixture::{ApprovalFixture, Workflow},
    harness::{Install, Mounted, assert_mentions, each, eventually},
};

fn rule(when: &str) -> String {
    format!("[[rules]]\nname = 'paths'\nmatch = 'files_*'\nwhen = '{when}'\nthen = 'refuse'\n")
}

#[tokio::test]
async fn a_rule_reads_the_longest_list_once_but_refuses_to_read_it_for_each_item() {
    let paths = json!({"paths": Vec::from_iter((0..90_000).map(|n| format!("f{n}")))});
    let mut fixture =
        ApprovalFixture::with(&rule(r#"args.paths.exists(p, p.matches("(?i)[.](env|pem|key)$"))"#))
            .await;
    fixture.agent.call("files_read", paths.clone()).await.assert_allowed();

    fixture.reconfigure(&rule(r#"args.paths.exists(p, p + ".bak" in args.paths)"#)).await;
    let reply = fixture.agent.call("files_read", paths).await;
    reply.assert_refused("rule_refused");
    assert_mentions(&reply.text, "too large for the owner's rule `paths`");
}

#[tokio::test]
async fn many_searches_at_once_wait_their_turn_and_all_succeed() {
    let install = Install::new().await;
    // Short enough that a busy machine serves all forty before their wait for a turn runs out.
    install.brain().write("Long.md", "heron ".repeat(1_000));
    let mounted = Mounted::on(install, "brain_query").await;
    mounted.agent.await_found("heron").await;
    for found in join_all((0..40).map(|_| mounted.agent.find("heron"))).await {
        assert_eq!(found, ["Long.md"]);
    }
}

#[tokio::test]
async fn a_note_with_too_many_links_to_follow_says_so_and_can_still_be_read() {
    let install = Install::new().await;
    install.brain().write("Hub.md", (0..10_001).map(|n| format!("[[n{n}]]\n")).collect::<String>());
    install.brain().write("Ready.md", "heron");
    let mounted = Mounted::on(install, "brain_links").await;
    mounted.agent.await_found("heron").await;
    let reply = mounted.agent.call("brain_links", json!({"path": "Hub.md"})).await;
    assert_mentions(&reply.text, "links to over 10000 others");
    mounted.agent.read("Hub.md").await.assert_allowed();
}

#[tokio::test]
async fn past_the_flood_limit_a_costly_call_is_turned_away_unread() {
    let fixture = ApprovalFixture::with("[[tools]]\nmatch = 'files_write'\nforbidden = true").await;
    stream::iter(0..600)
        .for_each_concurrent(64, async |_| drop(fixture.call("files_write").await))
        .await;
    let write = json!({"path": "New.md", "content": "x"});
    for (tool, arguments) in
        [("files_read", json!({"path": "a".repeat(20_000)})), ("brain_write", write)]
    {
        assert_eq!(fixture.agent.call(tool, arguments).await.http.status, 429, "{tool}");
    }
    fixture.agent.capture("A small call still runs").await.assert_allowed();
}

#[tokio::test]
async fn ready_proposals_are_counted_even_when_made_at_once_and_running_one_makes_room() {
    let fixture = ApprovalFixture::with("[limits]\npending_approvals = 3").await;
    let workflows = join_all((0..8).map(|_| Workflow::start(&fixture.agent, "Tidy"))).await;
    let propose =
        async |at: usize| workflows[at].propose("files_write", "a", "INFORMATIONAL").await;
    let replies = join_all((0..8).map(propose)).await;
    let ready: Vec<_> = (0..8).filter(|at| !replies[*at].is_error).collect();
    assert_eq!(ready.len(), 3);
    let refused = propose(0).await;
    refused.assert_refused("rate_limited");
    assert_mentions(&refused.text, "pending_approvals (3)");

    workflows[ready[0]].execute(&replies[ready[0]]).await.assert_allowed();
    workflows[ready[1]].execute(&replies[ready[1]]).await.assert_allowed();
    workflows[0]
        .propose("files_write", &"a".repeat(300_000), "INFORMATIONAL")
        .await
        .assert_allowed();
    propose(0).await.assert_refused("rate_limited");
}

#[tokio::test]
async fn a_ready_proposal_is_erased_when_it_expires_or_its_connection_ends() {
    let mut fixture = ApprovalFixture::new().await;
    let leaving = Workflow::start(&fixture.caller("leaving").await, "Tidy").await;
    leaving.propose("files_write", "quokka", "INFORMATIONAL").await.assert_allowed();
    let is_stored = async |fixture: &ApprovalFixture| {
        fixture
            .install
            .database
            .texts("SELECT record FROM proposals")
            .await
            .concat()
            .contains("quokka")
    };
    assert!(is_stored(&fixture).await);
    fixture.install.succeeds("connection revoke leaving").await;
    assert!(!is_stored(&fixture).await);

    fixture.reconfigure("[approvals]\nttl = '1s'").await;
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    let proposed = workflow.propose("files_write", "quokka", "INFORMATIONAL").await;
    eventually("its payload is erased", async || !is_stored(&fixture).await).await;
    workflow.execute(&proposed).await.assert_refused("approval_consumed");
    assert_eq!(each(&workflow.inspect().await.result()["actions"], "state"), ["expired"]);
}
