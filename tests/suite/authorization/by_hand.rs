//! The `client` commands.

use futures_util::{StreamExt, stream};
use serde_json::json;

use super::app::{App, HOSTED, Site, Tokens, assert_dead_end, assert_error, parameter};
use crate::harness::{PASSWORD, Person, assert_mentions, each};

async fn create(site: &Site, arguments: &str) -> App {
    let printed = site.install.succeeds(&format!("client create {arguments}")).await;
    App::described(&serde_json::from_str(&printed).unwrap(), HOSTED)
}

#[tokio::test]
async fn a_client_with_no_redirect_trades_its_secret_for_tokens_until_it_is_revoked() {
    let site = Site::new().await;
    let (server, app) = (&site.server, create(&site, "nightly --zone sovereign").await);
    assert_error(&app.act_alone(server, &[("client_secret", "wrong")]).await, "invalid_client");
    let nameless = app.act_alone(server, &[("client_id", "")]).await;
    assert_mentions(&nameless.text, "send the id and secret");
    assert_dead_end(&app.authorize(server, &[]).await, 400, "redirect_uri");
    assert_eq!(site.status_with(&app.secret).await, 401);

    let tokens = Tokens::of(&app.act_alone(server, &[]).await);
    let listing = Tokens::of(&app.act_alone(server, &[("scope", "mcp:service")]).await);
    assert_eq!(tokens.refresh, "");
    assert_eq!(site.status_with(&listing.access).await, 403);
    let receipt = server.agent(&tokens.access).capture("Backed up").await.receipt().to_owned();
    let entry = &site.install.entries(&receipt).await[0];
    assert_eq!([&entry["principal"], &entry["zone"]], ["client:nightly", "sovereign"]);
    assert!(site.install.database.tables_holding(&app.secret).await.is_empty());

    site.install.succeeds("client revoke nightly").await;
    assert_eq!(site.status_with(&tokens.access).await, 401);
    assert_error(&app.act_alone(server, &[]).await, "invalid_client");
    for event in ["client.created", "client.revoked", "connection.revoked"] {
        assert_eq!(site.recorded(event, "principal").await, ["client:nightly"]);
    }
}

#[tokio::test]
async fn a_redirect_registered_by_hand_may_have_a_higher_zone_with_the_password() {
    let site = Site::new().await;
    let app = create(&site, &format!("webui --redirect {HOSTED} --zone sovereign")).await;
    assert_mentions(&site.ada.page(&app.consent_page(&[])).await, r#"value="sovereign" checked"#);
    assert_error(&app.act_alone(&site.server, &[]).await, "unauthorized_client");
    let unconfirmed = app.answered(&site.ada, &[], &[("zone", "sovereign")]).await;
    assert_dead_end(&unconfirmed, 422, "needs your password");
    let tokens = site.tokens(&app, &[("zone", "sovereign"), ("password", PASSWORD)]).await;
    assert_eq!(site.connection("chat").await["zone"], "sovereign");
    assert_eq!(site.status_with(&tokens.access).await, 200);

    site.install.succeeds("client revoke webui").await;
    assert_eq!(site.status_with(&tokens.access).await, 401);
    assert_error(&app.refresh(&site.server, &tokens.refresh, &[]).await, "invalid_client");
    assert_dead_end(&app.authorize(&site.server, &[]).await, 400, "no such client");
}

#[tokio::test]
async fn a_name_is_taken_while_its_client_is_live() {
    let site = Site::new().await;
    let (install, app) = (&site.install, create(&site, "nightly").await);
    assert_mentions(&install.fails("client create NIGHTLY").await, "already exists");
    assert_mentions(&install.fails("client create other --zone mars").await, "no zone `mars`");
    assert_mentions(&install.fails("client revoke other").await, "no live client");
    for misuse in ["--public", "--redirect http://assistant.test/"] {
        assert_eq!(install.run(&format!("client create other {misuse}")).await.code, Some(2));
    }

    install.succeeds("connection revoke nightly").await;
    assert_error(&app.act_alone(&site.server, &[]).await, "invalid_client");
    assert_eq!(create(&site, &format!("nightly --public --redirect {HOSTED}")).await.secret, "");
    let listed = install.list("client list").await;
    assert_eq!(each(&listed, "standing"), ["revoked", "live"]);
    assert_eq!(listed[1]["redirects"], json!([HOSTED]));
    assert_mentions(&install.succeeds("client list").await, &app.id);
}

#[tokio::test]
async fn a_grant_is_in_its_owners_tenant_and_a_tenants_client_is_unknown_to_others() {
    let site = Site::with("[tenants.acme]").await;
    site.install.user("eve --role owner --tenant acme");
    let app = create(&site, &format!("webui --redirect {HOSTED} --tenant acme")).await;
    assert_dead_end(&app.answered(&site.ada, &[], &[]).await, 400, "no such client");
    assert_eq!(site.install.list("client list").await, json!([]));

    let back = app.answered(&Person::sign_in(&site.server, "eve").await, &[], &[]).await;
    let tokens = Tokens::of(&app.redeem(&site.server, &parameter(&back, "code"), &[]).await);
    let path = site.server.agent(&tokens.access).capture("Buy milk").await.path();
    assert_eq!(site.install.brain_of("acme").notes(), [path]);
}

#[tokio::test]
async fn a_client_that_asks_for_token_after_token_is_told_to_wait_and_no_other_is() {
    let site = Site::new().await;
    let (server, greedy) = (&site.server, create(&site, "greedy").await);
    let asking = stream::iter(0..310).map(|_| greedy.act_alone(server, &[]).into_future());
    let answers: Vec<_> = asking.buffer_unordered(16).collect().await;
    let throttled: Vec<_> = answers.iter().filter(|answer| answer.status == 429).collect();
    assert_eq!(throttled.len(), 10);
    assert!((1..=60).contains(&throttled[0].header("retry-after").parse::<u32>().unwrap()));
    Tokens::of(&create(&site, "modest").await.act_alone(server, &[]).await);
}
