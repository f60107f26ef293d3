//! One decision that lets later calls run, within its bounds.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::fixture::{ApprovalFixture, DELETE, HeldCall, Workflow};
use crate::harness::{Mounted, Reply, Signal, assert_mentions, each, eventually};

async fn delete(fixture: &ApprovalFixture, path: &str, n: u32) -> Reply {
    fixture.agent.call(DELETE, json!({"path": path, "n": n})).await
}

async fn standing(fixture: &ApprovalFixture, terms: Value) -> HeldCall {
    let first = fixture.held("a").await;
    fixture.stand(&first, terms).await;
    fixture.delete("a").await.assert_allowed();
    first
}

#[tokio::test]
async fn later_calls_run_while_the_named_arguments_are_the_same_and_each_receipt_shows_why() {
    let fixture = ApprovalFixture::new().await;
    let first = standing(&fixture, json!({"for": "1h", "calls": 2, "same": ["path"]})).await;

    HeldCall::of(&delete(&fixture, "b", 1).await);
    HeldCall::of(&fixture.call(DELETE).await);
    HeldCall::of(&fixture.caller("other").await.call(DELETE, json!({"path": "a"})).await);
    let ran = delete(&fixture, "a", 1).await;
    let summary = fixture.summary_of(&ran).await;
    assert_mentions(&summary, "up to 2 within 1h, with 1 of the arguments unchanged");
    assert_mentions(&summary, "It was allowed on that standing approval");

    let listed = fixture.install.list("approval standing").await;
    assert_eq!(
        (each(&listed, "approvalRequestId"), &listed[0]["used"]),
        (vec![first.id], &json!(1))
    );
    assert_eq!(
        fixture.human().post("/human/standing-approvals").method("GET").await.json(),
        listed
    );
    assert_eq!(fixture.call("held_list").await.result()["standing"][0]["callsLeft"], 1);
    let explained = fixture.install.succeeds(r#"explain chat files_delete {"path":"a"}"#).await;
    assert_mentions(&explained, "would run on a standing approval");

    delete(&fixture, "a", 2).await.assert_allowed();
    HeldCall::of(&delete(&fixture, "a", 3).await);
    assert_eq!((fixture.runs(), fixture.install.list("approval standing").await), (3, json!([])));
}

#[tokio::test]
async fn sixty_four_racing_calls_on_two_replicas_run_exactly_the_ten_that_were_allowed() {
    let fixture = ApprovalFixture::new().await;
    let replica = fixture.install.serve().await;
    let other = replica.agent(&fixture.key);
    eventually("the replica is ready", async || {
        !other.call("files_read", json!({})).await.is_error
    })
    .await;
    standing(&fixture, json!({"for": "1h", "calls": 10})).await;
    let before = fixture.runs();

    let agents = [&fixture.agent, &other];
    let replies = join_all((0..64).map(|n| agents[n % 2].call(DELETE, json!({"n": n})))).await;

    let count = |verdict| replies.iter().filter(|reply| reply.verdict == verdict).count();
    assert_eq!(
        (count("allowed"), count("approval_required"), fixture.runs() - before),
        (10, 54, 10)
    );
    let allowed = fixture.events("call.allowed").await;
    assert_eq!(allowed.iter().filter(|entry| entry["on_standing"] == true).count(), 10);
}

#[tokio::test]
async fn a_withdrawal_holds_from_the_next_call_on_every_replica_and_its_message_is_passed_on() {
    let fixture = ApprovalFixture::new().await;
    let replica = fixture.install.serve().await;
    let other = replica.agent(&fixture.key);
    let first = fixture.held("a").await;
    let approve = format!("approval approve {} --digest {} --for 1h", first.id, first.digest);
    fixture.install.succeeds(&approve).await;
    eventually("it runs", async || !other.call(DELETE, json!({"n": 1})).await.is_error).await;

    fixture.install.succeeds(&format!("approval withdraw {} --message Enough", first.id)).await;

    // The first call, which never ran, goes with it.
    for (agent, path) in [(&other, "b"), (&fixture.agent, "a")] {
        let reply = agent.call(DELETE, json!({"path": path})).await;
        assert_ne!(HeldCall::of(&reply).id, first.id);
        assert_mentions(&reply.text, "They wrote: “Enough”");
    }
    assert_mentions(&fixture.call("held_list").await.text, "Enough");
    let again = fixture.human().post(&format!("/human/approvals/{}/withdraw", first.id)).await;
    assert_eq!((again.status, fixture.runs()), (409, 1));
    assert_eq!(fixture.events("approval.standing_ended").await[0]["by"], "cli");
    assert!(!json!(fixture.install.ledger().await).to_string().contains("Enough"));
}

#[tokio::test]
async fn denying_its_first_call_ends_it_and_so_does_its_time() {
    let fixture = ApprovalFixture::new().await;
    let first = fixture.held("a").await;
    fixture.stand(&first, json!({"for": "1h"})).await;
    fixture.deny(&first).await;
    let second = fixture.held("b").await;

    fixture.stand(&second, json!({"for": "1s"})).await;
    eventually("it ends", async || fixture.install.list("approval standing").await == json!([]))
        .await;
    fixture.held("c").await;
}

#[tokio::test]
async fn it_covers_a_request_that_was_pending_and_never_one_that_was_denied() {
    let fixture = ApprovalFixture::new().await;
    let (pending, denied) = (fixture.held("pending").await, fixture.held("denied").await);
    fixture.deny(&denied).await;
    standing(&fixture, json!({"for": "1h"})).await;

    pending.run(&fixture.agent).await.assert_allowed();
    pending.run(&fixture.agent).await.assert_refused("approval_consumed");
    fixture.delete("denied").await.assert_refused("approval_denied");
    assert_eq!((fixture.pending().await.len(), fixture.runs()), (0, 2));
}

#[tokio::test]
async fn it_lifts_only_the_holds_that_its_human_saw() {
    let rule = |name: &str, when: &str| {
        format!("[[rules]]\nname = '{name}'\nwhen = '{when}'\nthen = 'require_approval'\n")
    };
    let rules = rule("a-big", "has(args.n) && args.n > 100") + &rule("z-any", "has(args.n)");
    let fixture = ApprovalFixture::with(&rules).await;
    let seen = HeldCall::of(&delete(&fixture, "a", 1).await);
    fixture.stand(&seen, json!({"for": "1h"})).await;

    delete(&fixture, "b", 2).await.assert_allowed();
    assert_mentions(&delete(&fixture, "b", 101).await.text, "the rule `a-big`");

    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    let consequential = workflow.propose(DELETE, "c", "CONSEQUENTIAL").await;
    HeldCall::of(&workflow.execute(&consequential).await);
    HeldCall::of(&fixture.delete("c").await);
    let ordinary = workflow.propose(DELETE, "d", "REVERSIBLE_LOCAL").await;
    workflow.execute(&ordinary).await.assert_allowed();
    assert_eq!(fixture.runs(), 2);
}

#[tokio::test]
async fn terms_that_cannot_be_given_are_refused_with_their_cause_and_approve_nothing() {
    let fixture =
        ApprovalFixture::with("[[tools]]\nmatch = 'files_write'\nrequires_approval = true").await;
    let (plain, always_asked) =
        (fixture.held("a").await, HeldCall::of(&fixture.call("files_write").await));
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    let proposed = HeldCall::in_json(workflow.propose(DELETE, "c", "CONSEQUENTIAL").await.result());

    for (request, decision, standing, cause) in [
        (&always_asked, "APPROVE", json!({"for": "1h"}), "its own approval"),
        (&proposed, "APPROVE", json!({"for": "1h"}), "its own approval"),
        (&plain, "APPROVE", json!({"calls": 3}), "`for`"),
        (&plain, "APPROVE", json!({"for": "soon"}), "standing.for"),
        (&plain, "APPROVE", json!({"for": "25h"}), "standing_max"),
        (&plain, "APPROVE", json!({"for": "0s"}), "from a second"),
        (&plain, "APPROVE", json!({"for": "1h", "calls": 0}), "at least one"),
        (&plain, "APPROVE", json!({"for": "1h", "same": ["pth"]}), "no argument `pth`"),
        (&plain, "DENY", json!({"for": "1h"}), "only an approval"),
    ] {
        let body = json!({"decision": decision, "standing": standing});
        let refused = request.decide_with(&fixture.human(), body).await;
        assert_eq!(refused.status, 422, "{standing}");
        assert_mentions(&refused.text, cause);
    }
    assert_eq!(fixture.pending().await.len(), 3);
}

#[tokio::test]
async fn a_stricter_config_or_another_zone_stops_it_at_once() {
    let mut fixture = ApprovalFixture::new().await;
    standing(&fixture, json!({"for": "1h"})).await;
    for (n, stricter) in (1..).zip([
        "[approvals]\nstanding_max = '0s'",
        "[[tools]]\nmatch = '*'\nrequires_approval = true",
        "[[tools]]\nmatch = '*'\nquorum = 2",
    ]) {
        fixture.reconfigure(stricter).await;
        HeldCall::of(&delete(&fixture, "a", n).await);
    }
    fixture.reconfigure("").await;
    delete(&fixture, "a", 4).await.assert_allowed();

    fixture.install.succeeds("connection set chat --zone sovereign").await;
    fixture.install.succeeds("connection set chat --zone us-nexus").await;
    HeldCall::of(&delete(&fixture, "a", 5).await);
    assert_eq!(fixture.events("approval.standing_ended").await[0]["why"], "zone_changed");
}

#[tokio::test]
async fn a_call_that_could_not_be_sent_is_not_counted() {
    let mut fixture = ApprovalFixture::new().await;
    standing(&fixture, json!({"for": "1h", "calls": 1})).await;
    fixture.upstream.stop().await;
    eventually("it is down", async || fixture.call("files_read").await.is_error).await;
    assert!(delete(&fixture, "a", 1).await.is_error);

    fixture.upstream.resume();
    fixture.await_working("files_read").await;
    delete(&fixture, "a", 1).await.assert_allowed();
    HeldCall::of(&delete(&fixture, "a", 2).await);
}

#[tokio::test]
async fn it_keeps_no_argument_and_neither_another_tenant_nor_a_restore_gets_it() {
    let fixture = ApprovalFixture::with("[tenants.acme.brain]").await;
    let first = fixture.held("merger-plan").await;
    fixture.stand(&first, json!({"for": "1h", "same": ["path"]})).await;
    fixture.delete("merger-plan").await.assert_allowed();
    fixture.install.assert_stored_nowhere("merger-plan").await;

    let stranger = fixture.user("abe --role owner --tenant acme").await;
    assert_eq!(stranger.post("/human/standing-approvals").method("GET").await.json(), json!([]));
    for undo in ["withdraw", "take-back"] {
        let path = format!("/human/approvals/{}/{undo}", first.id);
        assert_eq!(
            (stranger.post(&path).await.status, fixture.agent.post(&path).await.status),
            (404, 401)
        );
    }

    fixture.install.back_up("saved").await;
    let ApprovalFixture { mounted: Mounted { server, mut install, key, .. }, upstream: _upstream } =
        fixture;
    server.stop(Signal::SIGKILL).await;
    install.lose_data_and_restore("saved").await;
    HeldCall::of(
        &install.serve().await.agent(&key).call(DELETE, json!({"path": "merger-plan"})).await,
    );
}

#[tokio::test]
async fn a_consequential_proposal_keeps_a_call_from_it_even_if_that_was_pending_under_a_milder_one()
{
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    workflow.propose(DELETE, "big", "REVERSIBLE_LOCAL").await;
    let consequential = workflow.propose(DELETE, "big", "CONSEQUENTIAL").await;
    standing(&fixture, json!({"for": "1h"})).await;

    HeldCall::of(&workflow.execute(&consequential).await);
    assert_eq!(fixture.runs(), 1);
}

#[tokio::test]
async fn nothing_that_no_human_is_shown_travels_with_its_calls() {
    let fixture = ApprovalFixture::new().await;
    standing(&fixture, json!({"for": "1h"})).await;
    let call = async |path: &str, member: &str| {
        let params = json!({"name": DELETE, "arguments": {"path": path}, member: {"unseen": 1}});
        fixture.agent.rpc("tools/call", params).await.rpc_result()
    };

    HeldCall::in_result(&call("b", "inputResponses").await);
    assert_eq!(call("c", "extra").await["_meta"]["doorward/receipt"]["verdict"], "allowed");
    assert!(fixture.upstream.calls().iter().all(|call| !call.body.contains("unseen")));
}
