//! A database that was put back has forgotten what was spent, so nothing old may be spent.

use serde_json::json;

use super::desk::{DELETE, Desk, Ticket, Workflow};
use crate::harness::{Mounted, Signal};

#[tokio::test]
async fn what_was_spent_after_a_backup_cannot_be_spent_again_once_it_is_restored() {
    let desk = Desk::new().await;
    let (approved, pending) = (desk.approved("a").await, desk.held("b").await);
    let workflow = Workflow::start(&desk.agent, "Tidy").await;
    let ready = workflow.propose("files_write", "c", "REVERSIBLE_LOCAL").await;
    desk.install.back_up("saved").await;
    approved.run(&desk.agent).await.assert_allowed();
    workflow.execute(&ready).await.assert_allowed();

    let Desk { mounted: Mounted { server, mut install, key, .. }, upstream } = desk;
    server.stop(Signal::SIGKILL).await;
    install.lose_data_and_restore("saved").await;
    let server = install.serve().await;
    let agent = server.agent(&key);

    for ticket in [&approved, &pending] {
        ticket.run(&agent).await.assert_refused("approval_consumed");
    }
    let workflow = Workflow { agent: agent.clone(), ..workflow };
    workflow.execute(&ready).await.assert_refused("approval_consumed");
    assert_ne!(Ticket::of(&agent.call(DELETE, json!({"path": "a"})).await).id, approved.id);
    assert_eq!(upstream.calls().len(), 2);
}
