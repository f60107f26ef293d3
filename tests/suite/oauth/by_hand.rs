//! The `client` commands.

use futures_util::{StreamExt, stream};
use serde_json::json;

use super::app::{App, HOSTED, OAuthFixture, Tokens, assert_dead_end, assert_error, parameter};
use crate::harness::{PASSWORD, Person, assert_mentions, each};

async fn create(fixture: &OAuthFixture, arguments: &str) -> App {
    let printed = fixture.install.succeeds(&format!("client create {arguments}")).await;
    App::described(&serde_json::from_str(&printed).unwrap(), HOSTED)
}

#[tokio::test]
async fn a_client_with_no_redirect_trades_its_secret_for_tokens_until_it_is_revoked() {
    let fixture = OAuthFixture::new().await;
    let (server, app) = (&fixture.server, create(&fixture, "nightly --zone sovereign").await);
    assert_error(&app.act_alone(server, &[("client_secret", "wrong")]).await, "invalid_client");
    let nameless = app.act_alone(server, &[("client_id", "")]).await;
    assert_mentions(&nameless.text, "send the id and secret");
    assert_dead_end(&app.authorize(server, &[]).await, 400, "redirect_uri");
    assert_eq!(fixture.status_with(&app.secret).await, 401);

    let tokens = Tokens::of(&app.act_alone(server, &[]).await);
    let listing = Tokens::of(&app.act_alone(server, &[("scope", "mcp:service")]).await);
    assert_eq!(tokens.refresh, "");
    assert_eq!(fixture.status_with(&listing.access).await, 403);
    let receipt = server.agent(&tokens.access).capture("Backed up").await.receipt().to_owned();
    let entry = &fixture.install.entries(&receipt).await[0];
    assert_eq!([&entry["principal"], &entry["zone"]], ["client:nightly", "sovereign"]);
    assert!(fixture.install.database.tables_holding(&app.secret).await.is_empty());

    fixture.install.succeeds("client revoke nightly").await;
    assert_eq!(fixture.status_with(&tokens.access).await, 401);
    assert_error(&app.act_alone(server, &[]).await, "invalid_client");
    for event in ["client.created", "client.revoked", "connection.revoked"] {
        assert_eq!(fixture.recorded(event, "principal").await, ["client:nightly"]);
    }
}

#[tokio::test]
async fn a_redirect_registered_by_hand_may_have_a_higher_zone_with_the_password() {
    let fixture = OAuthFixture::new().await;
    let app = create(&fixture, &format!("webui --redirect {HOSTED} --zone sovereign")).await;
    assert_mentions(
        &fixture.ada.page(&app.consent_page(&[])).await,
        r#"value="sovereign" checked"#,
    );
    assert_error(&app.act_alone(&fixture.server, &[]).await, "unauthorized_client");
    let unconfirmed = app.answered(&fixture.ada, &[], &[("zone", "sovereign")]).await;
    assert_dead_end(&unconfirmed, 422, "needs your password");
    let tokens = fixture.tokens(&app, &[("zone", "sovereign"), ("password", PASSWORD)]).await;
    assert_eq!(fixture.connection("chat").await["zone"], "sovereign");
    assert_eq!(fixture.status_with(&tokens.access).await, 200);

    fixture.install.succeeds("client revoke webui").await;
    assert_eq!(fixture.status_with(&tokens.access).await, 401);
    assert_error(&app.refresh(&fixture.server, &tokens.refresh, &[]).await, "invalid_client");
    assert_dead_end(&app.authorize(&fixture.server, &[]).await, 400, "no such client");
}

#[tokio::test]
async fn a_name_is_taken_while_its_client_is_live() {
    let fixture = OAuthFixture::new().await;
    let (install, app) = (&fixture.install, create(&fixture, "nightly").await);
    assert_mentions(&install.fails("client create NIGHTLY").await, "already exists");
    assert_mentions(&install.fails("client create other --zone mars").await, "no zone `mars`");
    assert_mentions(&install.fails("client revoke other").await, "no live client");
    for misuse in ["--public", "--redirect http://assistant.test/"] {
        assert_eq!(install.run(&format!("client create other {misuse}")).await.code, Some(2));
    }

    install.succeeds("connection revoke nightly").await;
    assert_error(&app.act_alone(&fixture.server, &[]).await, "invalid_client");
    assert_eq!(create(&fixture, &format!("nightly --public --redirect {HOSTED}")).await.secret, "");
    let listed = install.list("client list").await;
    assert_eq!(each(&listed, "standing"), ["revoked", "live"]);
    assert_eq!(listed[1]["redirects"], json!([HOSTED]));
    assert_mentions(&install.succeeds("client list").await, &app.id);
}

#[tokio::test]
async fn a_grant_is_in_its_owners_tenant_and_a_tenants_client_is_unknown_to_others() {
    let fixture = OAuthFixture::with("[tenants.acme]").await;
    fixture.install.user("eve --role owner --tenant acme");
    let app = create(&fixture, &format!("webui --redirect {HOSTED} --tenant acme")).await;
    assert_dead_end(&app.answered(&fixture.ada, &[], &[]).await, 400, "no such client");
    assert_eq!(fixture.install.list("client list").await, json!([]));

    let back = app.answered(&Person::sign_in(&fixture.server, "eve").await, &[], &[]).await;
    let tokens = Tokens::of(&app.redeem(&fixture.server, &parameter(&back, "code"), &[]).await);
    let path = fixture.server.agent(&tokens.access).capture("Buy milk").await.path();
    assert_eq!(fixture.install.brain_of("acme").notes(), [path]);
}

#[tokio::test]
async fn a_client_that_asks_for_token_after_token_is_told_to_wait_and_no_other_is() {
    let fixture = OAuthFixture::new().await;
    let (server, greedy) = (&fixture.server, create(&fixture, "greedy").await);
    let asking = stream::iter(0..310).map(|_| greedy.act_alone(server, &[]).into_future());
    let answers: Vec<_> = asking.buffer_unordered(16).collect().await;
    let throttled: Vec<_> = answers.iter().filter(|answer| answer.status == 429).collect();
    assert_eq!(throttled.len(), 10);
    assert!((1..=60).contains(&throttled[0].header("retry-after").parse::<u32>().unwrap()));
    Tokens::of(&create(&fixture, "modest").await.act_alone(server, &[]).await);
}
