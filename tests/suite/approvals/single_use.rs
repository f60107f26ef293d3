//! An approval runs at most one call, whoever races for it.

use futures_util::future::{join, join_all};
use serde_json::json;

use super::desk::{DELETE, Desk, Ticket, Workflow};
use crate::harness::{Agent, Reply, eventually};

fn with_verdict<'a>(replies: &'a [Reply], verdict: &str) -> Vec<&'a Reply> {
    replies.iter().filter(|reply| reply.verdict == verdict).collect()
}

async fn assert_fifty_calls_run_once(desk: &Desk, agents: &[Agent]) {
    let spent = desk.approved("a").await;

    let calls =
        agents.iter().cycle().take(50).map(|agent| agent.call(DELETE, json!({"path": "a"})));
    let replies = join_all(calls).await;

    assert_eq!((with_verdict(&replies, "allowed").len(), desk.runs()), (1, 1));
    let next = desk.await_pending().await;
    assert_ne!(next.id, spent.id);
    let held: Vec<_> =
        with_verdict(&replies, "approval_required").into_iter().map(Ticket::of).collect();
    assert_eq!(held, vec![next; 49]);
}

#[tokio::test]
async fn fifty_identical_calls_on_one_approval_run_once() {
    let desk = Desk::new().await;
    assert_fifty_calls_run_once(&desk, std::slice::from_ref(&desk.agent)).await;
}

#[tokio::test]
async fn fifty_identical_calls_across_two_replicas_run_once() {
    let desk = Desk::new().await;
    let replica = desk.install.serve().await;
    let other = replica.agent(&desk.key);
    eventually("the replica is ready", async || other.tools().await.contains(&DELETE.into())).await;
    assert_fifty_calls_run_once(&desk, &[desk.agent.clone(), other]).await;
}

#[tokio::test]
async fn repeating_held_run_and_a_workflow_share_one_run_between_them() {
    let desk = Desk::new().await;
    let workflow = Workflow::start(&desk.agent, "Tidy").await;
    let proposed = workflow.propose(DELETE, "a", "CONSEQUENTIAL").await;
    let ticket = Ticket::in_json(proposed.result());
    desk.approve(&ticket).await;

    let replies = join_all((0..30).map(async |turn| match turn % 3 {
        0 => desk.delete("a").await,
        1 => ticket.run(&desk.agent).await,
        _ => workflow.execute(&proposed).await,
    }))
    .await;

    assert_eq!((with_verdict(&replies, "allowed").len(), desk.runs()), (1, 1));
}

#[tokio::test]
async fn an_action_that_needs_no_human_is_executed_once_too() {
    let desk = Desk::new().await;
    let workflow = Workflow::start(&desk.agent, "Tidy").await;
    let proposed = workflow.propose("files_write", "a", "REVERSIBLE_LOCAL").await;
    assert_eq!(proposed.result()["state"], "ready");

    let replies = join_all((0..20).map(|_| workflow.execute(&proposed))).await;

    assert_eq!((with_verdict(&replies, "approval_consumed").len(), desk.runs()), (19, 1));
}

#[tokio::test]
async fn of_a_withdrawal_and_a_run_that_race_exactly_one_succeeds() {
    let desk = Desk::new().await;
    let mut withdrawn = 0;
    for round in 0..10 {
        let ticket = desk.approved(&round.to_string()).await;
        let (run, denial) =
            join(ticket.run(&desk.agent), ticket.decide(&desk.human(), "DENY")).await;
        let ending = (run.verdict.as_str(), denial.status);
        assert!(matches!(ending, ("allowed", 409) | ("approval_denied", 200)), "{ending:?}");
        withdrawn += usize::from(denial.status == 200);
    }
    assert_eq!(desk.runs(), 10 - withdrawn);
}

#[tokio::test]
async fn of_approvals_that_race_one_counts() {
    let desk = Desk::new().await;
    let (ticket, human) = (desk.held("a").await, desk.human());

    let responses = join_all((0..10).map(|_| ticket.decide(&human, "APPROVE"))).await;

    let mut statuses: Vec<_> = responses.iter().map(|response| response.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [[200].as_slice(), &[409; 9]].concat());
    assert_eq!(desk.events("approval.decided").await.len(), 1);
}
