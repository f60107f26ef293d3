use std::time::Duration;

use futures_util::future::join_all;

use super::commits::{acme, globex, history, in_globex, intent};
use super::test_database::TestDatabase;
use crate::adapters::sql::journal::SqlJournal;
use crate::domain::approvals::{
    Approval, ApprovalState, Consequence, HeldCall, Proposal, ProposalStage, Workflow,
};
use crate::domain::identity::Connection;
use crate::domain::primitives::{ApprovalId, CallId, Digest, ProposalId, Time, WorkflowId};
use crate::domain::testing::fixtures::{caller, connection, entropy, now};
use crate::domain::tools::CallTarget;
use crate::ports::store::{ApprovalReader, CallStateChange, Change, Commit, CommitError, Journal};

on_both_databases! {
    of_processes_that_spend_one_approval_one_records_its_intent,
    an_action_has_one_request_until_that_gives_up_its_place,
    only_a_connections_live_pending_requests_count_against_its_limit,
    requests_are_listed_by_their_state_and_time,
    an_approval_is_read_and_changed_only_in_its_tenant,
    workflows_and_proposals_change_only_on_top_of_their_last_revision,
}

fn after(seconds: u64) -> Time {
    now().plus(Duration::from_secs(seconds))
}

fn held() -> HeldCall {
    HeldCall {
        answers: None,
        target: CallTarget::Tool("files_delete".into()),
        arguments: "{\"a\":\"\0é\"}".into(),
    }
}

/// Made at this second by the connection `agent`, and good for a minute.
fn request(action: &str, second: u64) -> Approval {
    let Connection { id, principal, zone, .. } = connection("agent");
    Approval {
        id: ApprovalId::new(after(second), entropy(action)),
        revision: 0,
        connection: id,
        principal,
        zone,
        tool: "files_delete".into(),
        action_digest: Digest::of(action),
        reason: "it is risky".into(),
        held: Some(held()),
        held_call: CallId::new(now(), entropy(action)),
        proposal: None,
        requested_at: after(second),
        expires_at: after(second + 60),
        state: ApprovalState::Pending,
        has_lapsed: false,
        decisions: Vec::new(),
        runs: Vec::new(),
        change: None,
        equivalent: None,
        replaced_by: None,
        requirements: Default::default(),
    }
}

fn asking(request: &Approval, max_pending: u32) -> Commit {
    Commit::empty(&acme()).with(CallStateChange::Request {
        request: Box::new(request.clone()),
        max_pending,
        is_first: false,
    })
}

fn becoming(state: ApprovalState, approval: &Approval) -> CallStateChange {
    CallStateChange::Approval(Box::new(Approval {
        state,
        revision: approval.revision + 1,
        ..approval.clone()
    }))
}

fn making(change: impl Into<Change>) -> Commit {
    Commit::empty(&acme()).with(change)
}

/// False on a conflict.
async fn stands(journal: &SqlJournal, commit: Commit) -> bool {
    match journal.commit(commit).await {
        Ok(()) => true,
        Err(CommitError::Conflict(_)) => false,
        Err(CommitError::Unavailable(cause)) => panic!("{cause}"),
    }
}

async fn of_processes_that_spend_one_approval_one_records_its_intent(test_db: &TestDatabase) {
    let ((database, one), (_, other)) =
        (test_db.open_with_journal().await, test_db.open_with_journal().await);
    let approved = Approval { state: ApprovalState::Approved, ..request("a", 0) };
    assert!(stands(&one, asking(&approved, 1)).await);

    let spend = |(call, journal): (u32, _)| {
        stands(journal, intent(&call.to_string()).with(becoming(ApprovalState::Spent, &approved)))
    };
    let results = join_all((0..50).zip([&one, &other].into_iter().cycle()).map(spend)).await;

    let winners: Vec<_> = (0..).zip(results).filter(|(_, stood)| *stood).collect();
    let intents: Vec<_> = winners.iter().map(|(call, _)| format!("call.allowed {call}")).collect();
    assert_eq!((winners.len(), history(&database, &acme()).await), (1, intents));
}

async fn an_action_has_one_request_until_that_gives_up_its_place(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let (first, second) = (request("a", 0), request("a", 1));
    assert!(stands(&journal, asking(&first, 9)).await);
    assert!(stands(&journal, making(becoming(ApprovalState::Denied, &first))).await);
    assert!(!stands(&journal, asking(&second, 9)).await);

    let denied = database
        .requests_for(&acme(), &first.action_digest, &Digest::default())
        .await
        .unwrap()
        .pop()
        .unwrap();
    assert!(stands(&journal, making(CallStateChange::Approval(Box::new(denied.expire())))).await);
    assert!(stands(&journal, asking(&second, 9)).await);
    assert_eq!(
        database
            .requests_for(&acme(), &first.action_digest, &Digest::default())
            .await
            .unwrap()
            .pop(),
        Some(second)
    );
}

async fn only_a_connections_live_pending_requests_count_against_its_limit(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let first = request("a", 0);
    assert!(stands(&journal, asking(&first, 1)).await);
    assert!(!stands(&journal, asking(&request("b", 1), 1)).await);

    let anothers = Approval { connection: connection("other").id, ..request("c", 1) };
    assert!(stands(&journal, asking(&anothers, 1)).await);
    assert!(stands(&journal, making(becoming(ApprovalState::Approved, &first))).await);
    assert!(stands(&journal, asking(&request("b", 1), 1)).await);
    for (second, pending) in [(60, 1), (61, 0)] {
        assert_eq!(database.count_pending(first.connection, after(second)).await.unwrap(), pending);
    }
    assert!(stands(&journal, asking(&request("d", 61), 1)).await);
}

async fn requests_are_listed_by_their_state_and_time(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let mut ids = Vec::new();
    for (second, state) in (0..).zip([
        ApprovalState::Pending,
        ApprovalState::Approved,
        ApprovalState::Denied,
        ApprovalState::Spent,
    ]) {
        let request = Approval { state, ..request(&state.to_string(), second) };
        assert!(stands(&journal, asking(&request, 9)).await);
        ids.push(request.id);
    }

    assert_eq!(database.open_requests(&acme(), None, after(59)).await.unwrap(), ids[..2]);
    assert_eq!(database.open_requests(&acme(), None, after(60)).await.unwrap(), ids[1..2]);
    assert_eq!(database.requests_by(connection("agent").id, 2).await.unwrap(), [ids[3], ids[2]]);
    assert_eq!(database.expiring(after(60)).await.unwrap(), [(acme(), ids[0])]);
    assert_eq!(database.expiring(after(99)).await.unwrap().len(), 3);
}

async fn an_approval_is_read_and_changed_only_in_its_tenant(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let request = request("a", 0);
    assert!(stands(&journal, asking(&request, 1)).await);

    assert!(
        !stands(&journal, in_globex(making(becoming(ApprovalState::Approved, &request)))).await
    );
    assert_eq!(database.approval(&globex(), request.id).await.unwrap(), None);
    assert_eq!(
        database
            .requests_for(&globex(), &request.action_digest, &Digest::default())
            .await
            .unwrap()
            .pop(),
        None
    );
    assert_eq!(database.open_requests(&globex(), None, now()).await.unwrap(), []);
    assert_eq!(database.approval(&acme(), request.id).await.unwrap(), Some(request));
}

async fn workflows_and_proposals_change_only_on_top_of_their_last_revision(test_db: &TestDatabase) {
    let (database, journal) = test_db.open_with_journal().await;
    let id = WorkflowId::new(now(), entropy("workflow"));
    let workflow = |revision| Workflow {
        revision,
        ..Workflow::start(id, &caller(connection("agent")), "Tidy\0".into(), None, now())
    };
    let proposal = |revision| Proposal {
        id: ProposalId::new(now(), entropy("proposal")),
        revision,
        workflow: id,
        tool: "files_delete".into(),
        summary: "Tidy".into(),
        consequence: Consequence::Informational,
        stage: ProposalStage::Ready(held()),
        expires_at: Some(now().plus(Duration::from_secs(60))),
    };
    let changes = |revision| {
        [
            CallStateChange::Workflow(Box::new(workflow(revision))),
            match (Box::new(proposal(revision)), connection("agent").id) {
                (proposal, connection) if revision == 0 => {
                    CallStateChange::Proposed { proposal, connection, max_ready: 9, now: now() }
                }
                (proposal, _) => CallStateChange::Proposal(proposal),
            },
        ]
    };

    for (revision, is_next) in [(0, true), (0, false), (2, false), (1, true), (1, false)] {
        for change in changes(revision) {
            assert_eq!(stands(&journal, making(change)).await, is_next, "revision {revision}");
        }
    }
    for change in changes(2) {
        assert!(!stands(&journal, in_globex(making(change))).await);
    }
    for (tenant, revision) in [(acme(), Some(1)), (globex(), None)] {
        assert_eq!(database.workflow(&tenant, id).await.unwrap(), revision.map(workflow));
        assert_eq!(
            database.proposal(&tenant, proposal(0).id).await.unwrap(),
            revision.map(proposal)
        );
    }
}
