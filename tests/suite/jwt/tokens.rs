//! Which tokens are accepted, and for what.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{EncodingKey, Header, encode, get_current_timestamp};
use serde_json::json;

use super::{ALICE_AT_HOME, JwtFixture, confidential, status};
use crate::harness::{Door, FakeIssuer, Install, assert_mentions, each, eventually};

#[tokio::test]
async fn a_token_that_fails_any_check_is_401_at_every_door_and_leaves_no_trace() {
    let it = JwtFixture::with("").await;
    let (issuer, now, before) = (&it.issuer, get_current_timestamp(), it.install.ledger().await);
    let claims = issuer.claims(json!({}));
    let part = |json: String| BASE64_URL_SAFE_NO_PAD.encode(json);
    let unsigned = format!("{}.{}.", part(r#"{"alg":"none"}"#.into()), part(claims.to_string()));
    let hs256 = Header { kid: Some("shared".into()), ..Header::default() };
    let genuine = issuer.token(json!({"sub": "bob"}));
    let altered = genuine.replace(genuine.split('.').nth(1).unwrap(), &part(claims.to_string()));

    for (flaw, token) in [
        ("no audience", issuer.token(json!({"aud": null}))),
        ("another audience", issuer.token(json!({"aud": "other"}))),
        ("another issuer", issuer.token(json!({"iss": format!("{}/", issuer.url)}))),
        ("no subject", issuer.token(json!({"sub": null}))),
        ("no expiry", issuer.token(json!({"exp": null}))),
        ("expired", issuer.token(json!({"exp": now - 5}))),
        ("not yet valid", issuer.token(json!({"nbf": now + 3000}))),
        ("alg none", unsigned),
        ("HS256", encode(&hs256, &claims, &EncodingKey::from_secret(b"secret").unwrap()).unwrap()),
        ("unknown key", issuer.signed("other", Some("other"), json!({}))),
        ("unknown key under a known id", issuer.signed("other", Some("first"), json!({}))),
        ("unknown key with no id", issuer.signed("other", None, json!({}))),
        ("a key for encryption", issuer.signed("enc", Some("enc"), json!({}))),
        ("another token's signature", altered),
        ("not a JWT", "a.b.c".to_owned()),
    ] {
        for door in Door::ALL {
            let response = it.server.agent(&token).through(door).capture("Text").await.http;
            assert_eq!((response.status, response.text.as_str()), (401, ""), "{flaw}");
            assert_mentions(response.header("www-authenticate"), r#"error="invalid_token""#);
        }
    }
    assert_eq!(it.install.ledger().await, before);
    assert_eq!(it.status(&issuer.signed("first", None, json!({}))).await, 200);
}

#[tokio::test]
async fn a_token_goes_to_the_one_tenant_that_it_matches_and_is_401_if_it_matches_two() {
    let issuer = FakeIssuer::start().await;
    let acme = issuer.config().replace("[[", "[[tenants.acme.");
    let more = format!("claims = {{ org = 'home' }}\n{acme}claims = {{ org = 'acme' }}");
    let it = JwtFixture::on(issuer, &more).await;

    assert_eq!(status(&it.agent(json!({"org": ["home", "acme"]}))).await, 401);
    assert_eq!(status(&it.agent(json!({}))).await, 401);
    let path = it.agent(json!({"org": "acme"})).capture("Text").await.path();
    it.agent(json!({"org": "acme"})).read(&path).await.assert_allowed();
    assert!(it.agent(json!({"org": "home"})).read(&path).await.is_error);
    assert!(it.install.brain_of("acme").path(&path).exists());
}

#[tokio::test]
async fn each_token_of_a_connection_has_only_its_own_scopes() {
    let it = JwtFixture::with("").await;
    let (caller, lister) = (it.agent(json!({})), it.agent(json!({"scope": "mcp:service"})));

    for door in Door::ALL {
        caller.through(door).capture("Text").await.assert_allowed();
        assert!(lister.tools().await.contains(&"capture".to_owned()));
        let refusal = lister.through(door).capture("Text").await.http;
        assert_eq!(refusal.status, 403);
        let challenge = format!(
            r#"error="insufficient_scope", scope="mcp:tools", resource_metadata="{}/.well-known/"#,
            it.server.url()
        );
        assert_mentions(refusal.header("www-authenticate"), &challenge);
    }
    assert_eq!(status(&it.agent(json!({"scope": "openid"}))).await, 403);
    it.only_connection().await;
}

#[tokio::test]
async fn a_token_that_expires_is_refused_though_its_connection_goes_on() {
    let it = JwtFixture::with("").await;
    let brief = it.agent(json!({"exp": get_current_timestamp() + 2}));

    eventually("the token has expired", async || status(&brief).await == 401).await;
    it.agent(json!({})).capture("Text").await.assert_allowed();
    assert_eq!(brief.capture("Text").await.http.status, 401);
}

#[tokio::test]
async fn the_same_subject_is_sovereign_only_through_the_listed_client() {
    let it = JwtFixture::with(ALICE_AT_HOME).await;
    let at_home = it.agent(json!({"client_id": "homelab-cli"}));

    let path = at_home.call("capture", confidential()).await.path();
    for other in [json!({}), json!({"sub": "bob", "client_id": "homelab-cli"})] {
        let other = it.agent(other);
        other.call("capture", confidential()).await.assert_refused("confidential_refused");
        assert!(other.read(&path).await.is_error);
    }
    let listed = it.install.list("connection list").await;
    assert_eq!(each(&listed, "zone"), ["sovereign", "us-nexus", "us-nexus"]);
    assert_eq!(listed[0]["principal"], listed[1]["principal"]);
    assert_ne!(listed[0]["principal"], listed[2]["principal"]);
}

#[tokio::test]
async fn a_token_shaped_like_dexs_works() {
    let issuer = FakeIssuer::start().await;
    let terms = "audiences = ['homelab-cli']\ndefault_scopes = ['mcp:tools']\n\
        sovereign = [{ subject = 'CgVhbGljZRIFbG9jYWw', client = 'homelab-cli' }]";
    let install = Install::with(&(issuer.bare_config() + terms)).await;
    let token = issuer.token(json!({
        "sub": "CgVhbGljZRIFbG9jYWw", "aud": "homelab-cli", "client_id": null, "scope": null,
        "at_hash": "x", "email": "alice@example.org", "email_verified": true,
    }));

    install.serve().await.agent(&token).call("capture", confidential()).await.assert_allowed();
    assert_mentions(&install.succeeds("connection list").await, "alice@example.org@homelab-cli.");
}

#[tokio::test]
async fn a_token_shaped_like_keycloaks_works_once_it_has_the_audience() {
    let it = JwtFixture::with("claims = { typ = 'Bearer' }").await;
    let agent = |aud, typ| {
        it.agent(json!({
            "sub": "f47ac10b-58cc-4372-a567-0e02b2c3d479", "aud": aud, "typ": typ,
            "client_id": null, "azp": "claude", "scope": "openid profile mcp:tools",
            "preferred_username": "alice", "realm_access": {"roles": ["offline_access"]},
        }))
    };
    let mapped = json!([FakeIssuer::AUDIENCE, "account"]);

    assert_eq!(status(&agent(json!("account"), "Bearer")).await, 401);
    assert_eq!(status(&agent(mapped.clone(), "ID")).await, 401);
    agent(mapped, "Bearer").capture("Text").await.assert_allowed();
    assert_mentions(it.only_connection().await["name"].as_str().unwrap(), "alice@claude.");
}
