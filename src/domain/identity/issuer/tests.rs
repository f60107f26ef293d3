use std::sync::Arc;

use serde_json::{Value, json};

use super::{JwtIssuer, SovereignSubject, TrustedIssuers};
use crate::domain::access::Scope;
use crate::domain::identity::AdmissionRules;
use crate::domain::identity::caller::Caller;
use crate::domain::identity::jwt::{JwtAlgorithm, JwtClaims, JwtRejection};
use crate::domain::identity::token_permissions::TokenPermissions;
use crate::domain::primitives::{ConnectionName, Digest, DigestKey};
use crate::domain::testing::fixtures::{caller, connection, now};

const URL: &str = "https://id.example.org";
const RESOURCE: &str = "https://brain.example.org/mcp";

fn issuer() -> JwtIssuer {
    JwtIssuer {
        url: URL.into(),
        audiences: None,
        algorithms: vec![JwtAlgorithm::Rs256],
        claims: [].into(),
        default_scopes: [Scope::Service].into_iter().collect(),
        sovereign: Vec::new(),
        groups_claim: None,
        unmatched: Default::default(),
    }
}

fn seconds_from_now(seconds: i64) -> i64 {
    now().millis() / 1000 + seconds
}

/// A null removes the claim.
fn claims(changes: Value) -> Result<JwtClaims, JwtRejection> {
    let usual = json!({
        "iss": URL, "sub": "alice", "client_id": "cli", "aud": RESOURCE, "exp": seconds_from_now(1),
    });
    let mut all = usual.as_object().unwrap().clone();
    all.extend(changes.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    JwtClaims::read(JwtAlgorithm::Rs256, all)
}

fn validate(
    tenants: &[(&str, JwtIssuer)],
    changes: Value,
) -> Result<(String, TokenPermissions), JwtRejection> {
    let accepted = tenants.iter().map(|(name, issuer)| (name.parse().unwrap(), issuer.clone()));
    let issuers = TrustedIssuers {
        resource: RESOURCE.into(),
        accepted: accepted.collect(),
        profiles: Default::default(),
    };
    let honoured = issuers.validate(&Arc::new(claims(changes)?), &DigestKey::new(&[1; 32]), now());
    honoured.map(|(tenant, grant)| (tenant.to_string(), grant))
}

fn grant(issuer: JwtIssuer, changes: Value) -> Result<TokenPermissions, JwtRejection> {
    validate(&[("default", issuer)], changes).map(|(_, grant)| grant)
}

#[test]
fn a_missing_misshapen_or_foreign_claim_is_rejected() {
    for changes in [
        json!({"iss": null}),
        json!({"iss": [URL]}),
        json!({"iss": format!("{URL}/")}),
        json!({"sub": null}),
        json!({"sub": ""}),
        json!({"sub": 7}),
        json!({"sub": "a".repeat(1025)}),
        json!({"aud": null}),
        json!({"aud": []}),
        json!({"aud": "https://brain.example.org"}),
        json!({"aud": [RESOURCE, 7]}),
        json!({"client_id": 7}),
        json!({"client_id": null, "aud": [RESOURCE, "other"]}),
        json!({"exp": null}),
        json!({"exp": "never"}),
        json!({"exp": seconds_from_now(0)}),
        json!({"nbf": "now"}),
        json!({"nbf": seconds_from_now(61)}),
        json!({"cnf": {"jkt": "thumbprint"}}),
    ] {
        assert!(grant(issuer(), changes.clone()).is_err(), "{changes}");
    }
    assert!(grant(issuer(), json!({"aud": ["x", RESOURCE], "nbf": seconds_from_now(60)})).is_ok());
}

#[test]
fn only_a_listed_algorithm_counts_and_no_symmetric_one_can_be_listed() {
    assert!(
        grant(JwtIssuer { algorithms: vec![JwtAlgorithm::Es256], ..issuer() }, json!({})).is_err()
    );
    assert_eq!(" eddsa ".parse(), Ok(JwtAlgorithm::EdDsa));
    assert!("HS256".parse::<JwtAlgorithm>().is_err() && "none".parse::<JwtAlgorithm>().is_err());
}

#[test]
fn the_client_is_client_id_then_azp_then_the_only_audience() {
    let client = |changes| claims(changes).unwrap().identity.client;
    assert_eq!(client(json!({"azp": "party"})), "cli");
    assert_eq!(client(json!({"client_id": null, "azp": "party"})), "party");
    assert_eq!(client(json!({"client_id": null, "aud": ["dex-app"]})), "dex-app");
}

#[test]
fn the_default_scopes_are_only_for_a_token_with_no_claim_for_scopes() {
    for (changes, scopes) in [
        (json!({}), "mcp:service"),
        (json!({"scope": "openid  mcp:tools", "scp": ["mcp:resources"]}), "mcp:tools"),
        (json!({"scp": ["mcp:resources", "mcp:tools"]}), "mcp:tools mcp:resources"),
        (json!({"scp": "mcp:tools"}), "mcp:tools"),
        (json!({"scope": "profile email"}), ""),
        (json!({"scope": ""}), ""),
        (json!({"scope": 7}), ""),
    ] {
        assert_eq!(grant(issuer(), changes).unwrap().scopes.to_string(), scopes);
    }
}

#[test]
fn a_token_is_sovereign_only_if_one_entry_names_both_its_subject_and_its_client() {
    let listed = [("alice", "cli"), ("bob", "desk"), ("*", "kiosk"), ("root", "*")];
    let sovereign = listed.map(|(subject, client)| SovereignSubject {
        subject: subject.into(),
        client: client.into(),
    });
    let issuer = JwtIssuer { sovereign: sovereign.into(), ..issuer() };
    for (subject, client, zone) in [
        ("alice", "cli", "sovereign"),
        ("eve", "kiosk", "sovereign"),
        ("root", "chat", "sovereign"),
        ("alice", "desk", "us-nexus"),
        ("Alice", "cli", "us-nexus"),
        ("*", "*", "us-nexus"),
    ] {
        let changes = json!({"sub": subject, "client_id": client, "zone": "sovereign"});
        assert_eq!(grant(issuer.clone(), changes).unwrap().zone.unwrap().as_str(), zone);
    }
}

#[test]
fn a_token_must_match_exactly_one_tenant() {
    let requiring = |claim: &str, value: &str| JwtIssuer {
        claims: [(claim.into(), value.into())].into(),
        ..issuer()
    };
    let tenants = [("acme", requiring("org", "acme")), ("staff", requiring("staff", "true"))];
    let tenant = |changes| validate(&tenants, changes).map(|(tenant, _)| tenant).ok();
    assert_eq!(tenant(json!({"org": ["other", "acme"]})).as_deref(), Some("acme"));
    assert_eq!(tenant(json!({"org": "Acme", "staff": true})).as_deref(), Some("staff"));
    assert_eq!(tenant(json!({"org": "acme", "staff": true})), None);
    assert_eq!(tenant(json!({"tenant": "acme"})), None);
}

#[test]
fn a_principal_follows_the_subject_and_a_connection_also_the_client_and_tenant() {
    let principal = |changes| claims(changes).unwrap().identity.principal().to_string();
    let hash = Digest::of(r#"["https://id.example.org","alice"]"#).short(16);
    assert_eq!(principal(json!({"client_id": "chat"})), format!("oauth:{hash}"));

    let credential =
        |tenant, changes| validate(&[(tenant, issuer())], changes).unwrap().1.credential;
    let usual = credential("default", json!({}));
    assert_eq!(usual, credential("default", json!({"scope": "mcp:tools", "email": "a@b"})));
    assert_ne!(usual, credential("default", json!({"client_id": "chat"})));
    assert_ne!(usual, credential("default", json!({"sub": "bob"})));
    assert_ne!(usual, credential("acme", json!({})));
}

#[test]
fn any_nickname_and_client_make_a_name_that_a_command_takes() {
    let name = |nickname: &str, client: &str| {
        let name = ConnectionName::of_subject(nickname, client, &Digest([0xab; 32]));
        assert_eq!(name.as_str().parse(), Ok(name.clone()));
        name.to_string()
    };
    assert_eq!(name("alice", "homelab-cli"), "alice@homelab-cli.abababab");
    assert_eq!(name("--a b\n", "https://claude.ai/x"), "a-b-@claude.ai-x.abababab");
    assert_eq!(name("東京", ""), "unnamed@unnamed.abababab");
    assert_eq!(name(&"a".repeat(99), &"b".repeat(99)).len(), 64);
}

#[test]
fn a_pass_sets_the_zone_scopes_and_end_whatever_the_connection_has_stored() {
    let grant = || grant(issuer(), json!({})).unwrap();
    assert!(
        caller(connection("chat")).with_token(grant(), &AdmissionRules::default(), now()).is_none()
    );
    let mut stored = connection("chat");
    (stored.credential, stored.zone) = (grant().credential, "sovereign".parse().unwrap());
    let stored = caller(stored);
    let bearer: Caller = stored.with_token(grant(), &AdmissionRules::default(), now()).unwrap();
    assert!(bearer.clearance() < stored.clearance());
    assert_eq!(bearer.connection().zone.as_str(), "us-nexus");
    assert_eq!(bearer.connection().scopes.to_string(), "mcp:service");
    assert!(stored.with_token(grant(), &AdmissionRules::default(), grant().expires_at).is_none());
}
