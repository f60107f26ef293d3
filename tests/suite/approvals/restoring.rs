//! A database that was put back has forgotten what was spent, so nothing old may be spent.

use serde_json::json;

use super::fixture::{ApprovalFixture, DELETE, HeldCall, Workflow};
use crate::harness::{Mounted, Signal};

#[tokio::test]
async fn what_was_spent_after_a_backup_cannot_be_spent_again_once_it_is_restored() {
    let fixture = ApprovalFixture::new().await;
    let (approved, pending) = (fixture.approved("a").await, fixture.held("b").await);
    let workflow = Workflow::start(&fixture.agent, "Tidy").await;
    let ready = workflow.propose("files_write", "c", "REVERSIBLE_LOCAL").await;
    fixture.install.back_up("saved").await;
    approved.run(&fixture.agent).await.assert_allowed();
    workflow.execute(&ready).await.assert_allowed();

    let ApprovalFixture { mounted: Mounted { server, mut install, key, .. }, upstream } = fixture;
    server.stop(Signal::SIGKILL).await;
    install.lose_data_and_restore("saved").await;
    let server = install.serve().await;
    let agent = server.agent(&key);

    for held_call in [&approved, &pending] {
        held_call.run(&agent).await.assert_refused("approval_consumed");
    }
    let workflow = Workflow { agent: agent.clone(), ..workflow };
    workflow.execute(&ready).await.assert_refused("approval_consumed");
    assert_ne!(HeldCall::of(&agent.call(DELETE, json!({"path": "a"})).await).id, approved.id);
    assert_eq!(upstream.calls().len(), 2);
}
