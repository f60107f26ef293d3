use serde_json::json;

use super::{NOTES, Team, is_let_in, read, readable, user_token};
use crate::{approvals::fixture::HeldCall, harness::assert_mentions};

#[tokio::test]
async fn a_newcomer_has_their_groups_tools_and_folders_from_the_first_request() {
    let team = Team::with("").await;
    let seller = team.agent("sam", "chat", json!(["staff", "sellers"]));
    assert_eq!(readable(&seller).await, [false, false, true]);
    assert_eq!(seller.tools().await, ["brain_read"]);
    assert!(seller.call("brain_query", json!({"query": "quokka"})).await.is_error);

    let in_both = team.agent("eve", "chat", json!(["sellers", "engineers"]));
    let mut found = in_both.await_found("quokka").await;
    found.sort();
    assert_eq!(found, [NOTES[1], NOTES[0]]);
}

#[tokio::test]
async fn each_token_has_the_profile_of_its_own_groups() {
    let team = Team::with("").await;
    let [before, after] = ["engineers", "sellers"].map(|it| team.agent("eve", "chat", json!(it)));
    for _ in 0..2 {
        assert_eq!(readable(&before).await, [true, true, false]);
        assert_eq!(readable(&after).await, [false, false, true]);
    }
}

#[tokio::test]
async fn a_token_that_matches_no_profile_can_be_denied_and_then_leaves_no_connection() {
    let team = Team::with("unmatched = 'deny'").await;
    for groups in [json!(null), json!([]), json!(["Engineers"]), json!({"engineers": 1}), json!(7)]
    {
        assert!(!is_let_in(&team.agent("eve", "chat", groups.clone())).await, "{groups}");
    }
    assert_eq!(team.install.list("connection list").await, json!([]));
    assert!(is_let_in(&team.agent("eve", "chat", json!(["engineers"]))).await);
    assert!(!is_let_in(&team.agent("eve", "chat", json!([]))).await);
}

#[tokio::test]
async fn a_connections_own_settings_only_narrow_its_profile() {
    let team = Team::with("").await;
    team.install.brain().write("Engineering/Pay.md", "---\nclassification: confidential\n---\n");
    team.install.user("eve --role member --groups engineers");
    let agent = team.server.agent(&team.install.key("laptop --owner eve").await);
    assert_eq!(readable(&agent).await, [true, true, false]);
    for wider in [
        "set laptop --zone sovereign --trust 100 --read-folders Sales,Engineering/Keys",
        "grant laptop brain_* --allow",
    ] {
        team.install.succeeds(&format!("connection {wider}")).await;
    }
    assert_eq!(readable(&agent).await, [false, true, false]);
    assert!(!agent.tools().await.contains(&"brain_edit".to_owned()));
    team.install.succeeds("connection set laptop --read-folders Engineering").await;
    assert!(read(&agent, "Engineering/Pay.md").await.is_error);

    team.install.succeeds("user set eve --groups sellers").await;
    assert_eq!(readable(&agent).await, [false; 3]);
}

#[tokio::test]
async fn a_rule_sees_groups() {
    let rule = "[[rules]]\nname = 'interns'\nwhen = '\"interns\" in groups'\nthen = 'refuse'";
    let team = Team::with(rule).await;
    read(&team.agent("eve", "chat", json!(["engineers"])), NOTES[0]).await.assert_allowed();
    let refused = read(&team.agent("ida", "chat", json!(["engineers", "interns"])), NOTES[0]).await;
    assert!(refused.is_error);
    assert_mentions(&refused.text, "interns");
}

#[tokio::test]
async fn only_a_tools_approvers_can_approve_it() {
    let team = Team::with("[[tools]]\nmatch = 'brain_delete'\napprovers = ['leads']").await;
    let agent = team.agent("eve", "chat", json!(["engineers"]));
    let held = HeldCall::of(&agent.call("brain_delete", json!({"path": NOTES[0]})).await);
    for (user, is_taken) in
        [("olga --role owner", false), ("lee --role approver --groups leads", true)]
    {
        let human = team.server.agent(&user_token(&team.install, "default", user).await);
        let response = held.decide(&human, "APPROVE").await;
        assert_eq!(response.status == 200, is_taken, "{response:?}");
    }
    held.run(&agent).await.assert_allowed();
}
