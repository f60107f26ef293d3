use serde_json::json;

use super::{NOTES, Team, is_let_in, read, readable};
use crate::harness::{PASSWORD, Person, assert_mentions, each};

#[tokio::test]
async fn limits_and_revocation_hold_under_every_client_now_and_later() {
    let team = Team::with("").await;
    let agent = |name, client| team.agent(name, client, json!(["engineers"]));
    assert!(is_let_in(&agent("eve", "chat")).await);
    let name = each(&team.install.list("connection list").await, "name").remove(0);
    for change in [
        format!("set {name} --person --read-folders Engineering/Keys"),
        format!("grant {name} --person capture --deny"),
    ] {
        team.install.succeeds(&format!("connection {change}")).await;
    }
    for client in ["chat", "editor"] {
        assert_eq!(readable(&agent("eve", client)).await, [false, true, false]);
        assert!(agent("eve", client).capture("Milk").await.is_error);
    }
    team.install.succeeds("user disable eve@example.org").await;
    for client in ["chat", "editor", "never-seen"] {
        assert!(!is_let_in(&agent("eve", client)).await, "{client}");
    }
    assert_eq!(readable(&agent("ida", "chat")).await, [true, true, false]);

    team.install.succeeds("user enable eve@example.org").await;
    assert_eq!(readable(&agent("eve", "never-seen")).await, [false, true, false]);
}

#[tokio::test]
async fn an_auditor_finds_people_by_name_and_the_ledger_holds_only_a_digest() {
    let team = Team::with("").await;
    for name in ["eve", "ida"] {
        read(&team.agent(name, "chat", json!(["engineers"])), NOTES[0]).await.assert_allowed();
    }
    let hers = team.install.succeeds("ledger export --principal eve@example.org").await;
    assert_eq!(hers.matches(r#""event":"call.allowed""#).count(), 1, "{hers}");
    let whole = team.install.succeeds("ledger export").await;
    assert!(!whole.contains("example.org") && !whole.contains("id-eve"), "{whole}");
    assert_mentions(&team.install.fails("ledger export --principal evelyn").await, "evelyn");

    team.install.user("aud --role auditor");
    let auditor = Person::sign_in(&team.server, "aud").await;
    let page = auditor.page("/console/ledger?who=eve%40example.org").await;
    assert!(page.matches("eve@example.org").count() > 1 && !page.contains("ida@"), "{page}");
    assert_mentions(&auditor.get("/console/ledger?who=evelyn").await.text, "Nobody is known");
}

#[tokio::test]
async fn two_tenants_each_have_an_admin() {
    let team = Team::with("[tenants.acme.brain]").await;
    for tenant in ["default", "acme"] {
        team.install.user(&format!("admin --role owner --tenant {tenant}"));
        team.install.key(&format!("key-of-{tenant} --tenant {tenant}")).await;
    }
    for (name, tenant, expected) in
        [("admin", "", "default"), ("admin", "acme", "acme"), ("acme/admin", "", "acme")]
    {
        let fields = [("name", name), ("tenant", tenant), ("password", PASSWORD)];
        let signed_in = Person::signed_out(&team.server).post("/console/sign-in", &fields).await;
        let page = Person::given(&team.server, &signed_in).await.page("/console/connections").await;
        assert_eq!(
            page.matches("key-of-").count(),
            page.matches(&format!("key-of-{expected}")).count()
        );
        assert_mentions(&page, &format!("key-of-{expected}"));
    }
}

#[tokio::test]
async fn a_changed_role_holds_for_an_open_session() {
    let team = Team::with("").await;
    team.install.user("olga --role owner");
    team.install.user("ada --role auditor");
    let ada = Person::sign_in(&team.server, "ada").await;
    for (role, status) in [("owner", 200), ("approver", 403)] {
        team.install.succeeds(&format!("user set ada --role {role}")).await;
        assert_eq!(ada.get("/console/users").await.status, status);
    }
    team.install.succeeds("user disable ada").await;
    team.install.succeeds("user enable ada").await;
    assert_eq!(ada.get("/console/account").await.status, 303, "an old session came back");
}

#[tokio::test]
async fn a_persons_limit_holds_against_a_connections_own_grant() {
    let team = Team::with("[[tools]]\nmatch = 'brain_read'\nmax_calls_per_hour = 1").await;
    let agent = team.agent("eve", "chat", json!([]));
    assert!(is_let_in(&agent).await);
    let name = each(&team.install.list("connection list").await, "name").remove(0);
    for grant in ["--max-calls-per-hour 9", "--max-calls-per-hour 2 --person"] {
        team.install.succeeds(&format!("connection grant {name} brain_read {grant}")).await;
    }
    assert_eq!(readable(&agent).await, [true, true, false]);
}
