//! An approval runs at most one call, whoever races for it.

use futures_util::future::{join, join_all};
use serde_json::json;

use super::fixture::{ApprovalFixture, DELETE, HeldCall, Workflow};
use crate::harness::{Agent, Reply, eventually};

fn with_verdict<'a>(replies: &'a [Reply], verdict: &str) -> Vec<&'a Reply> {
    replies.iter().filter(|reply| reply.verdict == verdict).collect()
}

async fn assert_fifty_calls_run_once(fixture: &ApprovalFixture, agents: &[Agent]) {
    let spent = fixture.approved("a").await;

    let calls =
        agents.iter().cycle().take(50).map(|agent| agent.call(DELETE, json!({"path": "a"})));
    let replies = join_all(calls).await;

    assert_eq!((with_verdict(&replies, "allowed").len(), fixture.runs()), (1, 1));
    let next = fixture.await_pending().await;
    assert_ne!(next.id, spent.id);
    let held: Vec<_> =
        with_verdict(&replies, "approval_required").into_iter().map(HeldCall::of).collect();
    assert_eq!(held, vec![next; 49]);
}

#[tokio::test]
async fn fifty_identical_calls_on_one_approval_run_once() {
    let fixture = ApprovalFixture::new().await;
    assert_fifty_calls_run_once(&fixture, std::slice::from_ref(&fixture.agent)).await;
}

#[tokio::test]
async fn fifty_identical_calls_across_two_replicas_run_once() {
    let fixture = ApprovalFixture::new().await;
    let replica = fixture.install.serve().await;
    let other = replica.agent(&fixture.key);
    eventually("the replica is ready", async || other.tools().await.contains(&DELETE.into())).await;
    assert_fifty_calls_run_once(&fixture, &[fixture.agent.clone(), other]).await;
}

#[tokio::test]
async fn repeating_held_run_and_a_workflow_share_one_run_between_them() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    let proposed = workflow.propose(DELETE, "a", "CONSEQUENTIAL").await;
    let held_call = HeldCall::in_json(proposed.result());
    fixture.approve(&held_call).await;

    let replies = join_all((0..30).map(async |turn| match turn % 3 {
        0 => fixture.delete("a").await,
        1 => held_call.run(&fixture.agent).await,
        _ => workflow.execute(&proposed).await,
    }))
    .await;

    assert_eq!((with_verdict(&replies, "allowed").len(), fixture.runs()), (1, 1));
}

#[tokio::test]
async fn an_action_that_needs_no_human_is_executed_once_too() {
    let fixture = ApprovalFixture::new().await;
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    let proposed = workflow.propose("files_write", "a", "REVERSIBLE_LOCAL").await;
    assert_eq!(proposed.result()["state"], "ready");

    let replies = join_all((0..20).map(|_| workflow.execute(&proposed))).await;

    assert_eq!((with_verdict(&replies, "approval_consumed").len(), fixture.runs()), (19, 1));
}

#[tokio::test]
async fn of_a_withdrawal_and_a_run_that_race_exactly_one_succeeds() {
    let fixture = ApprovalFixture::new().await;
    let mut withdrawn = 0;
    for round in 0..10 {
        let held_call = fixture.approved(&round.to_string()).await;
        let (run, denial) =
            join(held_call.run(&fixture.agent), held_call.decide(&fixture.human(), "DENY")).await;
        let ending = (run.verdict.as_str(), denial.status);
        assert!(matches!(ending, ("allowed", 409) | ("approval_denied", 200)), "{ending:?}");
        withdrawn += usize::from(denial.status == 200);
    }
    assert_eq!(fixture.runs(), 10 - withdrawn);
}

#[tokio::test]
async fn of_approvals_that_race_one_counts() {
    let fixture = ApprovalFixture::new().await;
    let (held_call, human) = (fixture.held("a").await, fixture.human());

    let responses = join_all((0..10).map(|_| held_call.decide(&human, "APPROVE"))).await;

    let mut statuses: Vec<_> = responses.iter().map(|response| response.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [[200].as_slice(), &[409; 9]].concat());
    assert_eq!(fixture.events("approval.decided").await.len(), 1);
}
