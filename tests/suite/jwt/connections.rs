//! A JWT's caller is a connection like any other.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{ALICE_AT_HOME, JwtFixture, confidential, status};
use crate::harness::{Agent, Person, Reply, assert_mentions, each, eventually};

const ALWAYS_ASK: &str = "[approvals]\nwait = '50s'\n\
    [[tools]]\nmatch = 'capture'\nrequires_approval = true\n";

#[tokio::test]
async fn it_is_listed_granted_and_limited_by_name_but_its_zone_cannot_be_set() {
    let it = JwtFixture::with("").await;
    let token = it.issuer.token(json!({"sub": "quokka"}));
    let agent = it.server.agent(&token);
    let captured = agent.capture("Text").await;

    let connection = it.only_connection().await;
    let name = connection["name"].as_str().unwrap();
    assert!(name.starts_with("quokka@chat."), "{name}");
    assert_eq!(connection["kind"], "jwt");
    let identity = json!({"issuer": it.issuer.url, "subject": "quokka", "client": "chat"});
    assert_eq!(connection["identity"], identity);
    assert_eq!(captured.result()["principal"], connection["principal"]);
    assert!(connection["principal"].as_str().unwrap().starts_with("oauth:"));
    assert!(!it.install.succeeds("ledger export").await.contains("quokka"));

    let refusal = it.install.fails(&format!("connection set {name} --zone sovereign")).await;
    assert_mentions(&refusal, "a JWT's zone cannot be set");
    it.install.succeeds(&format!("connection grant {name} capture --max-calls-per-hour 1")).await;
    it.install.succeeds(&format!("connection grant {name} brain_read --deny")).await;
    agent.capture("Text").await.assert_allowed();
    it.agent(json!({"sub": "quokka", "jti": "2"}))
        .capture("Text")
        .await
        .assert_refused("rate_limited");
    agent.read(&captured.path()).await.assert_refused("not_granted");
    it.install.assert_stored_nowhere(token.rsplit('.').next().unwrap()).await;
}

#[tokio::test]
async fn its_page_says_where_its_zone_comes_from_and_offers_no_other() {
    let it = JwtFixture::with("").await;
    assert_eq!(status(&it.agent(json!({}))).await, 200);
    it.install.user("ada --role owner");
    let ada = Person::sign_in(&it.server, "ada").await;
    let id = it.only_connection().await["id"].take();

    let path = format!("/console/connections/{}", id.as_str().unwrap());
    let page = ada.submit(&path, &[("change", "settings"), ("trust", "70")]).await;
    assert_mentions(&page, "Its zone is <strong>us-nexus</strong>");
    assert_mentions(&page, "<code>sovereign</code> in the config");
    assert!(!page.contains(r#"name="zone""#));
    assert_eq!(it.only_connection().await["trust"], 70);
    assert_mentions(&ada.page("/console/connections/new").await, r#"name="zone""#);
}

#[tokio::test]
async fn first_requests_that_race_on_two_replicas_make_one_connection_for_each_subject() {
    let it = JwtFixture::with("").await;
    let replica = it.install.serve().await;
    let tokens = (0..24).map(|n| it.issuer.token(json!({"sub": format!("user-{}", n % 6)})));
    let agents: Vec<_> =
        tokens.flat_map(|token| [it.server.agent(&token), replica.agent(&token)]).collect();

    assert_eq!(join_all(agents.iter().map(status)).await, [200; 48]);
    assert_eq!(each(&it.install.list("connection list").await, "kind"), ["jwt"; 6]);
    let ledger = it.install.ledger().await;
    assert_eq!(ledger.iter().filter(|entry| entry["event"] == "connection.created").count(), 6);
}

#[tokio::test]
async fn a_revoked_one_stays_revoked_on_every_replica_whatever_token_comes() {
    let it = JwtFixture::with("").await;
    let (token, replica) = (it.issuer.token(json!({})), it.install.serve().await);
    for server in [&it.server, &replica] {
        server.agent(&token).capture("Text").await.assert_allowed();
    }

    let name = it.only_connection().await["name"].take();
    it.install.succeeds(&format!("connection revoke {}", name.as_str().unwrap())).await;
    let renamed = it.issuer.token(json!({"preferred_username": "someone-new"}));
    for server in [&it.server, &replica, &it.install.serve().await] {
        assert_eq!(server.agent(&token).capture("Text").await.http.status, 401);
        assert_eq!(status(&server.agent(&renamed)).await, 401);
    }
    assert_eq!(it.only_connection().await["standing"], "revoked");
}

#[tokio::test]
async fn a_reload_moves_it_between_zones_and_can_shut_its_issuer_out() {
    let mut it = JwtFixture::with("").await;
    let agent = it.agent(json!({"client_id": "homelab-cli"}));
    agent.call("capture", confidential()).await.assert_refused("confidential_refused");
    let not_reloaded = it.install.serve().await;

    it.reload(&(it.issuer.config() + ALICE_AT_HOME)).await;
    agent.call("capture", confidential()).await.assert_allowed();
    assert_eq!(it.only_connection().await["zone"], "sovereign");
    let same = not_reloaded.agent(&it.issuer.token(json!({"client_id": "homelab-cli"})));
    same.call("capture", confidential()).await.assert_refused("confidential_refused");

    it.reload(&it.issuer.config()).await;
    agent.call("capture", confidential()).await.assert_refused("confidential_refused");
    assert_eq!(it.only_connection().await["zone"], "us-nexus");
    it.reload("").await;
    assert_eq!(status(&agent).await, 401);
}

/// Holds a confidential capture, lets `meanwhile` happen, and then approves it.
async fn approved_after(
    it: &mut JwtFixture,
    agent: &Agent,
    meanwhile: impl AsyncFnOnce(&mut JwtFixture),
) -> Reply {
    let approving = async {
        let pending = async || it.install.list("approval list").await[0].clone();
        eventually("the call is held", async || pending().await != Value::Null).await;
        let request = pending().await;
        meanwhile(it).await;
        let [id, digest] =
            ["approvalRequestId", "actionDigest"].map(|key| request[key].as_str().unwrap());
        it.install.succeeds(&format!("approval approve {id} --digest {digest}")).await;
    };
    tokio::join!(agent.call("capture", confidential()), approving).0
}

#[tokio::test]
async fn a_waiting_call_is_judged_again_by_its_own_token_and_the_config_of_the_moment() {
    let mut it = JwtFixture::with(&format!("{ALICE_AT_HOME}{ALWAYS_ASK}")).await;
    let agent = it.agent(json!({"client_id": "homelab-cli"}));

    let lister = it.agent(json!({"client_id": "homelab-cli", "scope": "mcp:service"}));
    let lists = async |_: &mut JwtFixture| assert_eq!(status(&lister).await, 200);
    approved_after(&mut it, &agent, lists).await.assert_allowed();

    let demotes = async |it: &mut JwtFixture| it.reload(&(it.issuer.config() + ALWAYS_ASK)).await;
    approved_after(&mut it, &agent, demotes).await.assert_refused("confidential_refused");
}

#[tokio::test]
async fn a_client_named_in_cid_or_appid_is_told_from_the_persons_others() {
    let fixture = JwtFixture::with("sovereign = [{ subject = 'alice', client = 'homelab-cli' }, { subject = 'alice', client = 'doorward' }]").await;
    for claim in ["cid", "appid"] {
        let through = |client| fixture.agent(json!({"client_id": null, claim: client}));
        through("homelab-cli").call("capture", confidential()).await.assert_allowed();
        through("chat")
            .call("capture", confidential())
            .await
            .assert_refused("confidential_refused");
    }
}

#[tokio::test]
async fn a_revocation_under_the_audiences_name_holds_for_each_client() {
    let fixture = JwtFixture::with("").await;
    fixture.agent(json!({"client_id": null})).capture("Text").await.assert_allowed();
    let name = fixture.only_connection().await["name"].take();
    fixture.install.succeeds(&format!("connection revoke {}", name.as_str().unwrap())).await;
    assert_eq!(
        fixture.status(&fixture.issuer.token(json!({"client_id": null, "cid": "chat"}))).await,
        401
    );
}
