//! Fetching an issuer's keys, and doing without the issuer.

use std::time::Instant;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::JwtFixture;
use crate::harness::{Condition, Door, FakeIssuer, Install, assert_mentions, eventually};

#[tokio::test]
async fn requests_that_need_a_new_key_share_one_fetch_which_also_drops_the_old_key() {
    let it = JwtFixture::with("").await;
    let old = it.issuer.token(json!({}));
    assert_eq!(it.status(&old).await, 200);
    let before = it.issuer.requests_for(FakeIssuer::KEYS);

    it.issuer.publish(&["second"]);
    let new = it.issuer.signed("second", Some("second"), json!({}));
    assert_eq!(join_all((0..16).map(|_| it.status(&new))).await, [200; 16]);
    assert_eq!(it.issuer.requests_for(FakeIssuer::KEYS), before + 1);
    assert_eq!(it.status(&old).await, 401);
}

#[tokio::test]
async fn unknown_keys_cause_at_most_one_fetch_in_five_seconds() {
    let it = JwtFixture::with("").await;
    assert_eq!(it.status(&it.issuer.token(json!({}))).await, 200);
    let (before, start) = (it.issuer.requests_for(FakeIssuer::KEYS), Instant::now());

    for n in 0..30 {
        let kid = format!("guess-{n}");
        assert_eq!(it.status(&it.issuer.signed("other", Some(&kid), json!({}))).await, 401);
    }
    let fetches = it.issuer.requests_for(FakeIssuer::KEYS) - before;
    assert!(fetches as u64 <= 1 + start.elapsed().as_secs() / 5, "{fetches} fetches");
}

#[tokio::test]
async fn known_keys_outlast_an_outage_and_a_reload_while_an_unknown_one_is_503() {
    let mut it = JwtFixture::with("").await;
    let token = it.issuer.token(json!({}));
    assert_eq!(it.status(&token).await, 200);

    it.issuer.set(Condition::Failing);
    assert_eq!(it.status(&it.issuer.signed("second", Some("second"), json!({}))).await, 503);
    it.reload(&(it.issuer.config() + "default_scopes = ['mcp:service']")).await;
    assert_eq!(it.status(&token).await, 200);
    assert_eq!(it.status(&it.issuer.signed("other", Some("first"), json!({}))).await, 401);
}

#[tokio::test]
async fn a_hung_issuer_stops_no_start_and_no_key_and_its_tokens_are_503_until_it_is_back() {
    let issuer = FakeIssuer::start().await;
    issuer.set(Condition::Hanging);
    let it = JwtFixture::on(issuer, "").await;
    assert_eq!(it.status(&it.install.key("chat").await).await, 200);

    let token = it.issuer.token(json!({}));
    let agents = Door::ALL.map(|door| it.server.agent(&token).through(door));
    for reply in join_all(agents.iter().map(|agent| agent.capture("Text"))).await {
        assert_eq!((reply.http.status, reply.http.header("retry-after")), (503, "1"));
        assert_eq!(reply.http.header("www-authenticate"), "");
        assert_mentions(&reply.http.text, "issuer");
    }
    assert_mentions(&it.server.stderr(), "no answer within 5 s");
    it.issuer.set(Condition::Well);
    eventually("its tokens work", async || it.status(&token).await == 200).await;
}

#[tokio::test]
async fn keys_are_also_found_by_oauth_metadata_or_at_a_configured_address() {
    let issuer = FakeIssuer::start().await;
    let (metadata, token) = (issuer.metadata(), issuer.token(json!({})));
    issuer.serve(FakeIssuer::DISCOVERY, Value::Null);
    let it = JwtFixture::on(issuer, &format!("jwks_uri = {}", metadata["jwks_uri"])).await;
    assert_eq!(it.status(&token).await, 200);
    assert_eq!(it.issuer.requests_for(FakeIssuer::DISCOVERY), 0);

    it.issuer.serve("/.well-known/oauth-authorization-server/realm", metadata);
    assert_eq!(JwtFixture::on(it.issuer, "").await.status(&token).await, 200);
}

#[tokio::test]
async fn check_tries_each_issuer_and_says_what_is_wrong() {
    let issuer = FakeIssuer::start().await;
    let install = Install::with(&issuer.config()).await;
    let passed = format!("ok    issuer {}: 1 signing key", issuer.url);
    assert_mentions(&install.succeeds("check").await, &passed);

    let unprotected = json!({"issuer": issuer.url, "jwks_uri": "ftp://127.0.0.1/keys"});
    let renamed =
        json!({"issuer": "https://other.test", "jwks_uri": issuer.metadata()["jwks_uri"]});
    for (path, document, complaint) in [
        (FakeIssuer::KEYS, json!({"keys": []}), "no signing key"),
        (FakeIssuer::KEYS, json!("<html>"), "/keys is not a key set"),
        (FakeIssuer::KEYS, json!({"keys": ["x".repeat(600_000)]}), "larger than 512 KiB"),
        (FakeIssuer::DISCOVERY, renamed, r#"calls itself "https://other.test""#),
        (FakeIssuer::DISCOVERY, unprotected, "`jwks_uri` is not"),
        (FakeIssuer::DISCOVERY, Value::Null, "openid-configuration answered 404"),
    ] {
        issuer.serve(path, document);
        assert_mentions(&install.fails("check").await, complaint);
    }
}
