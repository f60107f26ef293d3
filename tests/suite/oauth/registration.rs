use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::app::{App, HOSTED, LOCAL, OAuthFixture, Tokens, assert_error, register};

#[tokio::test]
async fn metadata_that_cannot_be_used_is_refused_by_name() {
    let fixture = OAuthFixture::new().await;
    for (metadata, error) in [
        (json!({"grant_types": ["client_credentials"]}), "invalid_redirect_uri"),
        (json!({"redirect_uris": [HOSTED, "http://assistant.test/"]}), "invalid_redirect_uri"),
        (json!({"redirect_uris": vec![HOSTED; 17]}), "invalid_redirect_uri"),
        (json!({"redirect_uris": [7]}), "invalid_redirect_uri"),
        (
            json!({"redirect_uris": [HOSTED], "token_endpoint_auth_method": "private_key_jwt"}),
            "invalid_client_metadata",
        ),
        (
            json!({"redirect_uris": [HOSTED], "client_name": "x".repeat(17_000)}),
            "invalid_client_metadata",
        ),
    ] {
        assert_error(&register(&fixture.server, &metadata).await, error);
    }
    let not_json = register(&fixture.server, &json!({})).body("redirect_uris=x").await;
    assert_error(&not_json, "invalid_client_metadata");
}

#[tokio::test]
async fn a_client_that_asks_for_a_secret_must_send_it_and_still_cannot_act_alone() {
    let fixture = OAuthFixture::new().await;
    let metadata = json!({
        "client_name": "nul\u{0}",
        "redirect_uris": [HOSTED],
        "grant_types": ["authorization_code", "client_credentials"],
        "token_endpoint_auth_method": "client_secret_basic",
    });
    let (server, registered) = (&fixture.server, register(&fixture.server, &metadata).await);
    assert_eq!(registered.status, 201);
    assert_eq!(registered.json()["grant_types"], json!(["authorization_code", "refresh_token"]));
    let app = App::described(&registered.json(), HOSTED);
    assert_error(&app.act_alone(server, &[]).await, "unauthorized_client");

    let code = fixture.code(&app, &[]).await;
    let anonymous = [("client_id", ""), ("client_secret", "")];
    for changes in [&[("client_secret", "wrong")][..], &[("client_secret", "")], &anonymous] {
        assert_error(&app.redeem(server, &code, changes).await, "invalid_client");
    }
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", app.id, app.secret)));
    let tokens =
        Tokens::of(&app.redeem(server, &code, &anonymous).header("authorization", &basic).await);
    assert_error(&app.refresh(server, &tokens.refresh, &anonymous).await, "invalid_client");
    Tokens::of(&app.refresh(server, &tokens.refresh, &[]).await);
    assert_error(&app.act_alone(server, &[]).await, "unauthorized_client");
    fixture.install.assert_stored_nowhere(&app.secret).await;
}

#[tokio::test]
async fn a_registration_expires_until_its_first_consent() {
    let fixture = OAuthFixture::new().await;
    let (used, unused) =
        (App::register(&fixture.server, LOCAL).await, App::register(&fixture.server, LOCAL).await);
    fixture.code(&used, &[("name", "earlier")]).await;
    let expiring = "SELECT id FROM oauth_clients WHERE expires_at IS NOT NULL";
    assert_eq!(fixture.install.database.texts(expiring).await, [unused.id]);

    // A local app comes back on whichever port is free.
    let moved = App { redirect: "http://127.0.0.1:2/callback".into(), ..used };
    assert_eq!(fixture.status_with(&fixture.tokens(&moved, &[]).await.access).await, 200);
}
