use serde_json::json;

use super::app::{App, HOSTED, LOCAL, OAuthFixture, assert_dead_end, parameter, register};
use crate::harness::{Install, assert_mentions};

const METADATA: &str = "/.well-known/oauth-authorization-server";

#[tokio::test]
async fn a_lifetime_or_a_host_that_cannot_work_stops_the_start() {
    let install = Install::new().await;
    for (key, value) in [
        ("access_token_ttl", "'500ms'"),
        ("access_token_ttl", "'2d'"),
        ("refresh_token_ttl", "'1h'"),
        ("metadata_hosts", "['*.test']"),
    ] {
        install.configure(&format!("[oauth]\n{key} = {value}"));
        assert_mentions(&install.fails("serve").await, &format!("oauth.{key}"));
    }
}

#[tokio::test]
async fn every_address_comes_from_public_url_and_an_owner_is_enough_to_start() {
    let install = Install::with("public_url = 'https://brain.test'").await;
    assert_mentions(&install.fails("serve").await, "no anonymous mode");
    install.user("ada --role owner");
    let server = install.serve().await;

    let resource = server.get("/.well-known/oauth-protected-resource/mcp").await.json();
    let metadata = server.get(METADATA).header("x-forwarded-host", "other.test").await.json();
    assert_eq!(resource["authorization_servers"], json!([metadata["issuer"]]));
    for (member, path) in [
        ("issuer", ""),
        ("authorization_endpoint", "/oauth/authorize"),
        ("token_endpoint", "/oauth/token"),
        ("registration_endpoint", "/oauth/register"),
        ("revocation_endpoint", "/oauth/revoke"),
    ] {
        assert_eq!(metadata[member], format!("https://brain.test{path}"));
    }
    assert_eq!(metadata["code_challenge_methods_supported"], json!(["S256"]));
    assert_eq!(metadata["authorization_response_iss_parameter_supported"], true);
}

#[tokio::test]
async fn a_page_of_an_allowed_origin_can_discover_register_and_ask_for_a_token() {
    let install = Install::with("allowed_origins = ['https://app.test']").await;
    let server = install.serve().await;
    for request in [
        server.get(METADATA),
        register(&server, &json!({"redirect_uris": [HOSTED]})),
        server.stranger().post("/oauth/token"),
        server
            .get("/oauth/token")
            .method("OPTIONS")
            .header("access-control-request-method", "POST"),
    ] {
        let response = request.header("origin", "https://app.test").await;
        assert_eq!(response.header("access-control-allow-origin"), "https://app.test");
    }
    assert_eq!(server.get(METADATA).header("origin", "https://other.test").await.status, 403);
}

#[tokio::test]
async fn with_the_server_off_its_routes_and_its_tokens_are_gone() {
    let fixture = OAuthFixture::new().await;
    let app = App::register(&fixture.server, HOSTED).await;
    let tokens = fixture.tokens(&app, &[]).await;
    fixture.install.configure("[oauth]\nserver = 'off'");
    let off = fixture.install.serve().await;
    for response in [
        off.get(METADATA).await,
        register(&off, &json!({"redirect_uris": [HOSTED]})).await,
        app.authorize(&off, &[]).await,
        app.answered(&fixture.ada.at(&off), &[], &[("name", "other")]).await,
        app.refresh(&off, &tokens.refresh, &[]).await,
        app.revoke(&off, &tokens.refresh).await,
    ] {
        assert_eq!(response.status, 404, "{response:?}");
    }
    assert_eq!(off.agent(&tokens.access).capture("Buy milk").await.http.status, 401);
}

#[tokio::test]
async fn an_unregistered_redirect_or_an_unknown_client_leads_nowhere() {
    let fixture = OAuthFixture::new().await;
    let app = App::register(&fixture.server, HOSTED).await;
    for (change, why) in [
        (("redirect_uri", "https://other.test/callback"), "not one that this client registered"),
        (("redirect_uri", &format!("{HOSTED}/more")), "not one that this client registered"),
        (("redirect_uri", "javascript:alert(1)"), "a redirect uses https"),
        (("client_id", "unknown"), "no such client"),
        (("client_id", ""), "this is needed"),
    ] {
        assert_dead_end(&app.authorize(&fixture.server, &[change]).await, 400, why);
        for answer in ["allow", "deny"] {
            let answered = app.answered(&fixture.ada, &[change], &[("answer", answer)]).await;
            assert_dead_end(&answered, 400, why);
        }
    }
    assert!(fixture.connection("chat").await.is_null());
}

#[tokio::test]
async fn a_request_without_pkce_or_for_another_resource_goes_back_with_its_error() {
    let fixture = OAuthFixture::new().await;
    let app = App::register(&fixture.server, LOCAL).await;
    let cases: [(&[_], _); 6] = [
        (&[("code_challenge", "")], "invalid_request"),
        (&[("code_challenge", "short")], "invalid_request"),
        (&[("code_challenge_method", "plain")], "invalid_request"),
        (&[("scope", "mcp:service"), ("scope", "mcp:tools")], "invalid_request"),
        (&[("response_type", "token")], "unsupported_response_type"),
        (&[("resource", "https://other.test/mcp")], "invalid_target"),
    ];
    for (changes, error) in cases {
        let back = app.authorize(&fixture.server, changes).await;
        let answer = ["error", "state", "iss"].map(|name| parameter(&back, name));
        assert_eq!(answer, [error, "a&b é", fixture.server.url()]);
    }
}
