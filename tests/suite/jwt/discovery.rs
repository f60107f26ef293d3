//! How a client with only the URL finds its authorization server.

use serde_json::json;

use super::{JwtFixture, status};
use crate::harness::{Door, FakeIssuer, Install, assert_mentions};

const PUBLIC: &str = "public_url = 'https://brain.example.org'\n";
const METADATA: [&str; 2] =
    ["/.well-known/oauth-protected-resource", "/.well-known/oauth-protected-resource/mcp"];

#[tokio::test]
async fn with_only_issuers_a_public_server_starts_and_builds_every_url_from_public_url() {
    let (own, shared) = (FakeIssuer::start().await, FakeIssuer::start().await);
    let of = |tenant| shared.config().replace("[[", &format!("[[tenants.{tenant}."));
    let config = format!("{PUBLIC}{}{}{}", of("acme"), of("zeta"), own.bare_config());
    let install = Install::with(&config).await;
    let server = install.serve().await;

    for path in METADATA {
        let proxied = server.get(path).header("host", "brain.example.org");
        let expected = json!({
            "resource": "https://brain.example.org/mcp",
            "resource_name": "Doorward",
            "authorization_servers": [own.url, shared.url],
            "scopes_supported": ["mcp:service", "mcp:tools", "mcp:resources"],
            "bearer_methods_supported": ["header"],
        });
        assert_eq!(proxied.header("x-forwarded-host", "other.test").await.json(), expected);
    }
    for door in Door::ALL {
        let response = server.stranger().through(door).capture("Text").await.http;
        assert_eq!(
            response.header("www-authenticate"),
            "Bearer realm=\"doorward\", resource_metadata=\"https://brain.example.org\
             /.well-known/oauth-protected-resource/mcp\", \
             scope=\"mcp:service mcp:tools mcp:resources\""
        );
    }
    let addressed_to = |url: &str| server.agent(&own.token(json!({"aud": format!("{url}/mcp")})));
    assert_eq!(status(&addressed_to("https://brain.example.org")).await, 200);
    assert_eq!(status(&addressed_to(server.url())).await, 401);
}

#[tokio::test]
async fn with_no_issuer_the_server_names_itself_and_when_off_it_names_nothing() {
    let install = Install::new().await;
    let mut server = install.serve().await;
    let metadata = server.get(METADATA[0]).await.json();
    assert_eq!(metadata["authorization_servers"], json!([server.url()]));

    assert!(server.reload(&install, "oauth.server = 'off'").await);
    for path in METADATA {
        assert_eq!(server.get(path).await.status, 404);
    }
    let response = server.stranger().capture("Text").await.http;
    assert_eq!(response.header("www-authenticate"), r#"Bearer realm="doorward""#);
}

#[tokio::test]
async fn a_jwt_opens_no_humans_door_and_that_door_points_to_no_issuer() {
    let issuer = FakeIssuer::start().await;
    let human = "human_token = '6f1c0b7e9a2d4c58b3e7f0a1d9c24e86'\n";
    let install = Install::with(&format!("{human}{}", issuer.config())).await;
    let server = install.serve().await;

    let bearer = format!("Bearer {}", issuer.token(json!({})));
    let response = server.get("/human/approvals").header("authorization", &bearer).await;
    assert_eq!(response.status, 401);
    assert_eq!(response.header("www-authenticate"), r#"Bearer realm="doorward""#);
}

#[tokio::test]
async fn an_incomplete_issuer_stops_the_start() {
    let config = FakeIssuer::start().await.config() + "sovereign = [{ subject = 'alice' }]";
    let install = Install::on_sqlite(&config);
    install.skip_final_verification();

    let refusal = install.fails("serve").await;
    assert_mentions(&refusal, "issuers[0].sovereign[0]");
    assert_mentions(&refusal, "client");
}

#[tokio::test]
async fn clients_are_told_to_ask_the_issuer_for_the_configured_scopes() {
    let fixture =
        JwtFixture::with("[oauth]\nscopes = ['openid', 'api://doorward/mcp:tools']").await;
    let metadata = fixture.server.get("/.well-known/oauth-protected-resource").await.json();
    assert_eq!(metadata["scopes_supported"], json!(["openid", "api://doorward/mcp:tools"]));
    for agent in [fixture.server.stranger(), fixture.agent(json!({"scope": "email"}))] {
        let refused = agent.rpc("tools/list", json!({})).await;
        let asked: Vec<_> = refused.header("www-authenticate").split(" scope=").skip(1).collect();
        assert_eq!(asked, [r#""openid api://doorward/mcp:tools""#]);
    }
}
