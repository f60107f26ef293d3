use futures_util::future::join_all;
use serde_json::json;

use super::app::{App, HOSTED, LOCAL, OAuthFixture, Tokens, assert_error, parameter};
use crate::harness::{Person, Signal, assert_mentions, eventually};

#[tokio::test]
async fn each_step_may_land_on_another_replica_and_no_secret_is_stored() {
    let fixture = OAuthFixture::new().await;
    let (one, other) = (&fixture.server, &fixture.install.serve().await);
    let app = App::register(other, HOSTED).await;
    let sent_on = app.authorize(one, &[]).await;
    fixture.ada.at(other).page(sent_on.header("location")).await;
    let back = app.answered(&fixture.ada, &[], &[]).await;
    assert!(back.header("location").starts_with(&format!("{HOSTED}?code=")));
    assert_eq!([parameter(&back, "state"), parameter(&back, "iss")], ["a&b é", one.url()]);

    let code = parameter(&back, "code");
    let first = Tokens::of(&app.redeem(other, &code, &[]).await);
    let receipt = one.agent(&first.access).capture("Buy milk").await.receipt().to_owned();
    let second = Tokens::of(&app.refresh(one, &first.refresh, &[]).await);
    other.agent(&second.access).capture("Buy bread").await.assert_allowed();

    let entry = &fixture.install.entries(&receipt).await[0];
    assert_eq!([&entry["principal"], &entry["zone"]], ["client:chat", "us-nexus"]);
    assert_eq!(fixture.connection("chat").await["owner"], "ada");
    assert_eq!(fixture.recorded("oauth.granted", "by").await, ["user:ada"]);
    let stem = first.refresh.rsplit_once('_').unwrap().0;
    for secret in [&code, &first.access, &second.access, stem] {
        fixture.install.assert_stored_nowhere(secret).await;
    }
    for not_a_bearer in [&code, &second.refresh] {
        assert_eq!(fixture.status_with(not_a_bearer).await, 401);
    }
}

#[tokio::test]
async fn a_code_is_refused_with_the_wrong_verifier_redirect_resource_or_client() {
    let fixture = OAuthFixture::new().await;
    let (server, app) = (&fixture.server, App::register(&fixture.server, HOSTED).await);
    let (code, other) = (fixture.code(&app, &[]).await, App::register(server, HOSTED).await);
    for (change, error) in [
        (("code_verifier", "x".repeat(43).as_str()), "invalid_grant"),
        (("code_verifier", ""), "invalid_request"),
        (("redirect_uri", LOCAL), "invalid_grant"),
        (("resource", "https://other.test/mcp"), "invalid_target"),
        (("client_id", &other.id), "invalid_grant"),
        (("client_id", "unknown"), "invalid_client"),
        (("client_id", "\0"), "invalid_request"),
        (("code", "unknown"), "invalid_grant"),
        (("grant_type", "password"), "unsupported_grant_type"),
    ] {
        assert_error(&app.redeem(server, &code, &[change]).await, error);
    }

    // Some clients leave out their id, and some send a secret that they were never given.
    let resource = format!("{}/mcp", server.url());
    let quirks = [("client_id", ""), ("client_secret", "none"), ("resource", &resource)];
    let tokens = Tokens::of(&app.redeem(server, &code, &quirks).await);
    assert_eq!(fixture.status_with(&tokens.access).await, 200);
}

#[tokio::test]
async fn a_replayed_code_ends_what_it_issued() {
    let fixture = OAuthFixture::new().await;
    let (replica, app) =
        (fixture.install.serve().await, App::register(&fixture.server, HOSTED).await);
    let code = fixture.code(&app, &[]).await;
    let tokens = Tokens::of(&app.redeem(&fixture.server, &code, &[]).await);
    assert_eq!(fixture.status_with(&tokens.access).await, 200);

    assert_error(&app.redeem(&replica, &code, &[]).await, "invalid_grant");
    assert_eq!(fixture.status_with(&tokens.access).await, 401);
    assert_error(&app.refresh(&fixture.server, &tokens.refresh, &[]).await, "invalid_grant");
    assert_eq!(fixture.recorded("oauth.ended", "cause").await, ["code_replayed"]);
}

#[tokio::test]
async fn a_reused_refresh_token_ends_its_family_and_no_other() {
    let fixture = OAuthFixture::with("[oauth]\nrefresh_grace = '0s'").await;
    let (replica, app) =
        (fixture.install.serve().await, App::register(&fixture.server, HOSTED).await);
    let bystander = fixture.tokens(&app, &[("name", "bystander")]).await;
    let first = fixture.tokens(&app, &[]).await;
    let second = Tokens::of(&app.refresh(&replica, &first.refresh, &[]).await);
    let third = Tokens::of(&app.refresh(&replica, &second.refresh, &[]).await);
    let statuses = async || {
        join_all([&first, &third, &bystander].map(|tokens| fixture.status_with(&tokens.access)))
            .await
    };
    assert_eq!(statuses().await, [200, 200, 200]);

    assert_error(&app.refresh(&replica, &first.refresh, &[]).await, "invalid_grant");
    assert_eq!(statuses().await, [401, 401, 200]);
    assert_error(&app.refresh(&fixture.server, &third.refresh, &[]).await, "invalid_grant");
    assert_eq!(fixture.recorded("oauth.ended", "cause").await, ["refresh_token_reused"]);
}

#[tokio::test]
async fn of_requests_that_race_with_one_proof_one_wins_and_then_the_family_ends() {
    let fixture = OAuthFixture::with("[oauth]\nrefresh_grace = '0s'").await;
    let (replica, app) =
        (fixture.install.serve().await, App::register(&fixture.server, HOSTED).await);
    let servers = || [&fixture.server, &replica].into_iter().cycle().take(12);
    let (code, tokens) =
        (fixture.code(&app, &[]).await, fixture.tokens(&app, &[("name", "b")]).await);
    for requests in [
        servers().map(|server| app.redeem(server, &code, &[])).collect::<Vec<_>>(),
        servers().map(|server| app.refresh(server, &tokens.refresh, &[])).collect(),
    ] {
        let answers = join_all(requests.into_iter().map(IntoFuture::into_future)).await;
        let (won, lost): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.status == 200);
        assert_eq!(won.len(), 1);
        lost.into_iter().for_each(|answer| assert_error(answer, "invalid_grant"));
        assert_eq!(fixture.status_with(&Tokens::of(won[0]).access).await, 401);
    }
    let causes = fixture.recorded("oauth.ended", "cause").await;
    assert_eq!(causes, ["code_replayed", "refresh_token_reused"]);
}

#[tokio::test]
async fn every_way_to_revoke_holds_from_the_next_request_on_another_replica() {
    let fixture = OAuthFixture::new().await;
    let (replica, app) =
        (fixture.install.serve().await, App::register(&fixture.server, HOSTED).await);
    for way in ["console", "command", "client", "owner"] {
        let tokens = fixture.tokens(&app, &[("name", way)]).await;
        assert_eq!(fixture.status_with(&tokens.access).await, 200);
        match way {
            "console" => {
                let id = fixture.connection(way).await["id"].take();
                let page = format!("/console/connections/{}", id.as_str().unwrap());
                fixture.ada.at(&replica).submit(&page, &[("change", "revoke")]).await;
            }
            "command" => _ = fixture.install.succeeds("connection revoke command").await,
            "client" => assert_eq!(app.revoke(&replica, &tokens.refresh).await.status, 200),
            _ => _ = fixture.install.succeeds("user disable ada").await,
        }
        assert_eq!(fixture.status_with(&tokens.access).await, 401, "{way}");
        assert_error(&app.refresh(&fixture.server, &tokens.refresh, &[]).await, "invalid_grant");
    }
}

#[tokio::test]
async fn a_client_can_give_up_one_access_token_and_only_its_own() {
    let fixture = OAuthFixture::new().await;
    let (server, app) = (&fixture.server, App::register(&fixture.server, HOSTED).await);
    let (first, other) = (fixture.tokens(&app, &[]).await, App::register(server, HOSTED).await);
    let second = Tokens::of(&app.refresh(server, &first.refresh, &[]).await);
    for token in [&first.access, &second.refresh] {
        assert_error(&other.revoke(server, token).await, "invalid_grant");
    }
    assert_eq!(fixture.status_with(&first.access).await, 200);

    for token in [&first.access, &first.access, "unknown"] {
        assert_eq!(app.revoke(server, token).await.status, 200);
    }
    // A call with the live token must not carry the revoked one along.
    assert_eq!(fixture.status_with(&second.access).await, 200);
    assert_eq!(fixture.status_with(&first.access).await, 401);
    assert_eq!(fixture.recorded("oauth.ended", "cause").await, ["access_token_revoked"]);
}

#[tokio::test]
async fn a_client_cannot_unsettle_its_tenant_by_revoking_tokens_without_end() {
    let fixture = OAuthFixture::new().await;
    let (server, app) = (&fixture.server, App::register(&fixture.server, HOSTED).await);
    let mut tokens = fixture.tokens(&app, &[]).await;
    for _ in 0..60 {
        assert_eq!(app.revoke(server, &tokens.access).await.status, 200);
        tokens = Tokens::of(&app.refresh(server, &tokens.refresh, &[]).await);
    }
    let refused = app.revoke(server, &tokens.access).await;
    assert_eq!(refused.status, 503);
    assert_mentions(&refused.text, "60 access tokens an hour");
    assert_eq!(fixture.recorded("oauth.ended", "cause").await.len(), 60);
    assert_eq!(fixture.status_with(&tokens.access).await, 200);

    assert_eq!(app.revoke(server, &tokens.refresh).await.status, 200);
    assert_eq!(fixture.status_with(&tokens.access).await, 401);
}

#[tokio::test]
async fn a_token_from_a_file_works_with_its_line_break_and_json_is_refused_by_name() {
    let fixture = OAuthFixture::new().await;
    let (server, app) = (&fixture.server, App::register(&fixture.server, HOSTED).await);
    let first = fixture.tokens(&app, &[]).await;
    let second = Tokens::of(&app.refresh(server, &format!("{}\r\n", first.refresh), &[]).await);
    assert_eq!(app.revoke(server, &format!("{}\n", first.access)).await.status, 200);
    assert_eq!(fixture.status_with(&first.access).await, 401);
    assert_eq!(fixture.status_with(&second.access).await, 200);

    let as_json = json!({"grant_type": "refresh_token", "refresh_token": second.refresh});
    let refused = server.stranger().post("/oauth/token").body(as_json.to_string()).await;
    assert_error(&refused, "invalid_request");
    assert_mentions(&refused.text, "not JSON");
}

#[tokio::test]
async fn a_token_has_the_scopes_that_were_consented_to_or_fewer() {
    let fixture = OAuthFixture::new().await;
    let (server, app) = (&fixture.server, App::register(&fixture.server, HOSTED).await);
    let back = app.answered(&fixture.ada, &[("scope", "mcp:tools offline_access")], &[]).await;
    let issued = app.redeem(server, &parameter(&back, "code"), &[]).await;
    assert_eq!(issued.json()["scope"], "mcp:tools");
    let wide = Tokens::of(&issued);

    let widened = app.refresh(server, &wide.refresh, &[("scope", "mcp:resources")]).await;
    assert_error(&widened, "invalid_scope");
    let narrow = Tokens::of(&app.refresh(server, &wide.refresh, &[("scope", "mcp:service")]).await);
    assert!(!server.agent(&narrow.access).tools().await.is_empty());
    assert_eq!(fixture.status_with(&narrow.access).await, 403);
    assert_eq!(fixture.status_with(&wide.access).await, 200);
    assert_eq!(app.refresh(server, &narrow.refresh, &[]).await.json()["scope"], "mcp:tools");
}

#[tokio::test]
async fn an_access_token_expires_and_its_refresh_token_outlives_it() {
    let fixture = OAuthFixture::with("[oauth]\naccess_token_ttl = '1s'").await;
    let app = App::register(&fixture.server, HOSTED).await;
    let tokens = fixture.tokens(&app, &[]).await;
    let ping = || fixture.server.agent(&tokens.access).rpc("ping", json!({}));
    eventually("the token expires", async || ping().await.status == 401).await;
    assert_mentions(ping().await.header("www-authenticate"), "invalid_token");
    assert_eq!(app.refresh(&fixture.server, &tokens.refresh, &[]).await.json()["expires_in"], 1);
}

#[tokio::test]
async fn a_restore_voids_every_code_token_and_session_and_keeps_the_client() {
    let fixture = OAuthFixture::new().await;
    let app = App::register(&fixture.server, HOSTED).await;
    let (tokens, code) =
        (fixture.tokens(&app, &[]).await, fixture.code(&app, &[("name", "two")]).await);
    fixture.install.back_up("saved").await;
    let OAuthFixture { server, ada, mut install } = fixture;
    server.stop(Signal::SIGKILL).await;

    install.lose_data_and_restore("saved").await;
    let server = install.serve().await;
    assert_eq!(ada.at(&server).get("/console").await.status, 303);
    let fixture = OAuthFixture { ada: Person::sign_in(&server, "ada").await, server, install };
    assert_eq!(fixture.status_with(&tokens.access).await, 401);
    assert_error(&app.refresh(&fixture.server, &tokens.refresh, &[]).await, "invalid_grant");
    assert_error(&app.redeem(&fixture.server, &code, &[]).await, "invalid_grant");
    let again = fixture.tokens(&app, &[("name", "three")]).await;
    assert_eq!(fixture.status_with(&again.access).await, 200);
}

#[tokio::test]
async fn refreshes_made_side_by_side_all_get_the_current_token() {
    let fixture = OAuthFixture::new().await;
    let (server, app) = (&fixture.server, App::register(&fixture.server, HOSTED).await);
    let first = fixture.tokens(&app, &[]).await;
    let refresh = async |token: &str| Tokens::of(&app.refresh(server, token, &[]).await);

    let answers = join_all((0..8).map(|_| refresh(&first.refresh))).await;
    for answer in &answers {
        assert_eq!(answer.refresh, answers[0].refresh);
        assert_eq!(fixture.status_with(&answer.access).await, 200);
    }
    let third = refresh(&answers[0].refresh).await;
    assert_ne!(third.refresh, answers[0].refresh);
    assert_eq!(refresh(&first.refresh).await.refresh, third.refresh);
    assert!(fixture.recorded("oauth.ended", "cause").await.is_empty());
}

#[tokio::test]
async fn a_replaced_refresh_token_ends_the_family_once_its_grace_is_over() {
    let fixture = OAuthFixture::with("[oauth]\nrefresh_grace = '1s'").await;
    let (server, app) = (&fixture.server, App::register(&fixture.server, HOSTED).await);
    let first = fixture.tokens(&app, &[]).await;
    let second = Tokens::of(&app.refresh(server, &first.refresh, &[]).await);

    // Using it does not make its grace any longer.
    eventually("it is refused", async || {
        app.refresh(server, &first.refresh, &[]).await.status == 400
    })
    .await;
    assert_error(&app.refresh(server, &second.refresh, &[]).await, "invalid_grant");
    assert_eq!(fixture.recorded("oauth.ended", "cause").await, ["refresh_token_reused"]);
}

#[tokio::test]
async fn a_client_that_was_given_localhost_finds_its_own_address_as_the_resource() {
    let fixture = OAuthFixture::new().await;
    let typed = fixture.server.url().replace("127.0.0.1", "localhost");
    let (host, resource) = (typed.trim_start_matches("http://"), format!("{typed}/mcp"));
    let refused = fixture.server.stranger().post("/mcp").header("host", host).await;
    assert_mentions(refused.header("www-authenticate"), &format!("\"{typed}/"));
    let metadata =
        fixture.server.get("/.well-known/oauth-protected-resource/mcp").header("host", host);
    assert_eq!(metadata.await.json()["resource"], resource);

    let (app, asked) = (App::register(&fixture.server, LOCAL).await, [("resource", &*resource)]);
    let code = parameter(&app.answered(&fixture.ada, &asked, &[]).await, "code");
    Tokens::of(&app.redeem(&fixture.server, &code, &asked).await);
}

#[tokio::test]
async fn metadata_documents_are_offered_only_where_their_hosts_are_configured() {
    for (config, is_offered) in [("", false), ("[oauth]\nmetadata_hosts = ['claude.ai']", true)] {
        let fixture = OAuthFixture::with(config).await;
        let metadata = fixture.server.get("/.well-known/oauth-authorization-server").await.json();
        assert_eq!(metadata["client_id_metadata_document_supported"], is_offered);
    }
}
