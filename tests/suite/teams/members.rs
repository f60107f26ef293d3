use serde_json::json;

use super::{NOTES, Team, is_let_in, readable, send, user_token};
use crate::{
    approvals::fixture::HeldCall,
    harness::{Person, captured, form_fields},
};

#[tokio::test]
async fn a_member_connects_within_their_profile_and_cannot_widen_it() {
    let team = Team::with("").await;
    team.install.user("eve --role member --groups engineers");
    let eve = Person::sign_in(&team.server, "eve").await;
    let form = form_fields(&eve.page("/console/connections/new").await, "name");
    let create = async |changes| eve.post_form("/console/connections/new", &form, changes).await;
    for wider in [&[("name", "a"), ("zone", "sovereign")], &[("name", "b"), ("trust", "61")]] {
        assert_eq!(create(wider).await.status, 422, "{wider:?}");
    }
    let key =
        captured(&create(&[("name", "laptop"), ("zone", "us-nexus")]).await.text, r"(dw_\w[\w-]+)");
    let agent = team.server.agent(&key);
    assert_eq!(readable(&agent).await, [true, true, false]);

    let id = team.install.list("connection list").await[0]["id"].take();
    let page = format!("/console/connections/{}", id.as_str().unwrap());
    assert_eq!(eve.post(&page, &[("change", "settings"), ("trust", "100")]).await.status, 403);
    assert_eq!(
        eve.post("/console/users/eve", &[("change", "roles"), ("role", "owner")]).await.status,
        403
    );
    eve.submit(&page, &[("change", "revoke")]).await;
    assert!(!is_let_in(&agent).await);
}

#[tokio::test]
async fn a_member_sees_and_decides_only_their_own() {
    let team = Team::with("").await;
    let mut members = Vec::new();
    for name in ["eve", "ida"] {
        let user = format!("{name} --role member --groups engineers");
        members.push(team.server.agent(&user_token(&team.install, "default", &user).await));
    }
    let agent = team.server.agent(&team.install.key("laptop --owner eve").await);
    let reply = agent.call("brain_delete", json!({"path": NOTES[0]})).await;
    let held = HeldCall::of(&reply);
    let id = team.install.list("connection list").await[0]["id"].take();
    let [eve, ida] =
        [Person::sign_in(&team.server, "eve").await, Person::sign_in(&team.server, "ida").await];
    let connection = format!("/console/connections/{}", id.as_str().unwrap());
    for page in [
        &connection,
        &format!("/console/approvals/{}", held.id),
        &format!("/console/calls/{}", reply.receipt()),
    ] {
        assert_eq!([eve.get(page).await.status, ida.get(page).await.status], [200, 404], "{page}");
    }
    for page in ["/console", "/console/approvals", "/console/connections", "/console/ledger"] {
        let seen = ida.get(page).await.text;
        assert!(!seen.contains("laptop") && !seen.contains("brain_delete"), "{page}: {seen}");
    }
    assert_eq!(ida.post(&connection, &[("change", "revoke")]).await.status, 404);
    assert_eq!(send(&members[1], "GET /human/approvals", json!(null)).await.json(), json!([]));
    assert_eq!(held.decide(&members[1], "APPROVE").await.status, 404);
    assert_eq!(held.decide(&members[0], "APPROVE").await.status, 200);
    held.run(&agent).await.assert_allowed();
}

#[tokio::test]
async fn a_member_cannot_approve_their_own_call_where_policy_wants_another() {
    for setting in ["not_owner = true", "approvers = ['leads']"] {
        let team = Team::with(&format!("[[tools]]\nmatch = 'brain_delete'\n{setting}")).await;
        let token =
            user_token(&team.install, "default", "eve --role member --groups engineers").await;
        let agent = team.server.agent(&team.install.key("laptop --owner eve").await);
        let held = HeldCall::of(&agent.call("brain_delete", json!({"path": NOTES[0]})).await);
        assert_ne!(held.decide(&team.server.agent(&token), "APPROVE").await.status, 200);
        assert!(held.run(&agent).await.is_error, "{setting}");
    }
}

#[tokio::test]
async fn a_member_cannot_take_back_a_leads_denial() {
    let team = Team::with("").await;
    let [eve, lee] = [
        user_token(&team.install, "default", "eve --role member --groups engineers").await,
        user_token(&team.install, "default", "lee --role approver").await,
    ]
    .map(|token| team.server.agent(&token));
    let agent = team.server.agent(&team.install.key("laptop --owner eve").await);
    let held = HeldCall::of(&agent.call("brain_delete", json!({"path": NOTES[0]})).await);
    assert_eq!(held.decide(&lee, "DENY").await.status, 200);
    let route = format!("POST /human/approvals/{}/take-back", held.id);
    assert_eq!(send(&eve, &route, json!({})).await.status, 403);
    assert!(send(&lee, &route, json!({})).await.status < 300);
}
