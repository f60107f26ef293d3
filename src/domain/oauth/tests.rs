use std::time::Duration;

use super::client::{ClientRegistration, ManualRegistration, OAuthClient};
use super::consent::ZoneReauthRequirement;
use super::error::OAuthErrorCode;
use super::fixtures::*;
use super::parameters::OAuthParameters;
use super::redirect_uri::RedirectUri;
use super::request::AuthorizationError;
use super::token::{CodeOrRefreshToken, narrowed};
use super::token_family::{RevocationCause, TokenRedeemOutcome};
use crate::domain::access::{Scope, Scopes, Zones};
use crate::domain::identity::{ConnectionList, Human};
use crate::domain::primitives::{Digest, DigestKey, TenantName, ZoneName};
use crate::domain::testing::fixtures::{connection, json, now};

const LOCAL: &str = "http://127.0.0.1:3000/back";

fn redirect(text: &str) -> RedirectUri {
    text.parse().unwrap()
}

fn by_hand(client: OAuthClient) -> OAuthClient {
    let registration = ManualRegistration {
        tenant: TenantName::default(),
        name: "app".parse().unwrap(),
        zone: ZoneName::us_nexus(),
        created_at: now(),
        revoked_at: None,
    };
    OAuthClient { registration: ClientRegistration::ByHand(registration), ..client }
}

#[test]
fn a_redirect_is_https_loopback_or_an_apps_own() {
    for sound in [CALLBACK, LOCAL, "http://[::1]/", "cursor://app/back", "org.example.app:/back"] {
        assert!(sound.parse::<RedirectUri>().is_ok(), "{sound}");
    }
    for unsound in [
        "",
        "/back",
        "http://app.test/back",
        "http://localhost.app.test/",
        "http://localhost@app.test/",
        "https://user@app.test/",
        "https://app.test/#part",
        "https://app.test/a b",
        "JavaScript:alert(1)",
        "java\tscript:alert(1)",
        "data:text/html,hello",
        "file:///notes",
    ] {
        assert!(unsound.parse::<RedirectUri>().is_err(), "{unsound}");
    }
}

#[test]
fn a_redirect_matches_exactly_but_for_a_port_on_loopback() {
    for (registered, asked, matches) in [
        (CALLBACK, CALLBACK, true),
        (CALLBACK, "https://app.test:8443/back", false),
        (CALLBACK, "https://app.test/back/", false),
        (CALLBACK, "https://app.test/back?to=1", false),
        (CALLBACK, "https://app.test/x/../back", false),
        (LOCAL, "http://127.0.0.1:4/back", true),
        ("http://localhost/back", "http://localhost:4/back", true),
        (LOCAL, "http://localhost:3000/back", false),
        (LOCAL, "http://127.0.0.1:3000/other", false),
        ("app://localhost:1/back", "app://localhost:2/back", false),
    ] {
        assert_eq!(redirect(registered).admits(&redirect(asked)), matches, "{asked}");
    }
}

#[test]
fn an_app_cannot_show_a_host_that_it_does_not_have() {
    let shown = [CALLBACK, LOCAL, "other://app.test/back"].map(|text| redirect(text).destination());
    assert_eq!(shown, ["app.test", "127.0.0.1:3000", "other://"]);
}

#[test]
fn a_resource_is_an_address_of_this_server() {
    let is_ours =
        |query: &str| server_config().check_resources(&OAuthParameters::decode(query.as_bytes()));
    for ours in ["", "https://brain.test", "HTTPS://Brain.test:443/mcp", "https://brain.test/mcp/"]
    {
        assert_eq!(is_ours(&format!("resource={ours}")), Ok(()), "{ours}");
    }
    for other in [
        "brain.test",
        "http://brain.test/mcp",
        "https://brain.test:8/mcp",
        "https://brain.test/mcp%23x",
        "https://brain.test/console",
        "https://brain.test/mcp&resource=https://other.test/mcp",
    ] {
        let fault = is_ours(&format!("resource={other}")).unwrap_err();
        assert_eq!(fault.code, OAuthErrorCode::InvalidTarget, "{other}");
    }
}

#[test]
fn a_metadata_document_has_a_plain_https_address_on_a_listed_host() {
    let document_of = |id: &str| server_config().document_of(&id.parse().unwrap());
    assert_eq!(document_of("dw_client_1"), Ok(None));
    assert!(document_of("https://app.test/client.json").unwrap().is_some());
    for id in [
        "http://app.test/client.json",
        "https://app.test/",
        "https://app.test/a/../client.json",
        "https://app.test/client.json#part",
        "https://app.test:8443/client.json",
        "https://app.test@other.test/client.json",
        "https://user@app.test/client.json",
        "https://sub.app.test/client.json",
    ] {
        assert!(document_of(id).is_err(), "{id}");
    }
}

#[test]
fn a_metadata_document_must_name_its_own_address() {
    let document = json(r#"{"client_id": "https://app.test/a", "redirect_uris": ["app:/back"]}"#);
    let is_taken = |id: &str| OAuthClient::of_document(id.parse().unwrap(), &document).is_ok();
    assert_eq!(["https://app.test/a", "https://app.test/b"].map(is_taken), [true, false]);
}

#[test]
fn an_error_is_not_returned_to_a_site_that_only_a_stranger_named() {
    let rejection = |client| request(client, "response_type=token&state=a+b").unwrap_err();
    assert!(matches!(rejection(client("app", CALLBACK)), AuthorizationError::Shown(_)));
    assert!(matches!(rejection(by_hand(client("app", CALLBACK))), AuthorizationError::Returned(_)));
    let AuthorizationError::Returned(url) = rejection(client("app", LOCAL)) else {
        panic!("it was shown")
    };
    assert!(url.as_str().starts_with(&format!("{LOCAL}?error=unsupported_response_type&")));
    assert!(url.as_str().ends_with("&state=a+b&iss=https%3A%2F%2Fbrain.test"));
}

#[test]
fn scopes_that_are_not_ours_are_ignored_and_a_token_can_only_narrow() {
    let asked = |scope| request(client("app", LOCAL), &format!("{SOUND_QUERY}&scope={scope}"));
    let only = |scope| Scopes::from_iter([scope]);
    assert_eq!(asked("offline_access").unwrap().scopes, Scopes::all());
    assert_eq!(asked("openid+mcp:tools").unwrap().scopes, only(Scope::Tools));

    let granted = only(Scope::Tools);
    assert_eq!(narrowed(&granted, None), Ok(granted.clone()));
    assert_eq!(narrowed(&granted, Some(only(Scope::Service))), Ok(only(Scope::Service)));
    assert_eq!(
        narrowed(&granted, Some(Scopes::all())).unwrap_err().code,
        OAuthErrorCode::InvalidScope
    );
}

#[test]
fn a_higher_zone_is_only_for_loopback_or_a_redirect_registered_by_hand() {
    for (client, sovereign) in [
        (client("app", LOCAL), ZoneReauthRequirement::WithPassword),
        (by_hand(client("app", CALLBACK)), ZoneReauthRequirement::WithPassword),
        (client("app", CALLBACK), ZoneReauthRequirement::Forbidden),
        (client("app", "app://localhost/back"), ZoneReauthRequirement::Forbidden),
    ] {
        let request = request(client, SOUND_QUERY).unwrap();
        let step_up = |zone| request.step_up(&zone, &Zones::default());
        assert_eq!(step_up(ZoneName::us_nexus()), ZoneReauthRequirement::NotNeeded);
        assert_eq!(step_up(ZoneName::sovereign()), sovereign);
    }
}

#[test]
fn the_suggested_name_is_a_free_one() {
    let list = ConnectionList::new(vec![connection("my-app"), connection("my-app-2")], now());
    let suggested = |name: &str| {
        let client = OAuthClient { name: name.into(), ..client("app", LOCAL) };
        let owner = Human::at_command_line(TenantName::default());
        list.free_name(&request(client, SOUND_QUERY).unwrap().name_stem(&owner))
            .unwrap()
            .to_string()
    };
    assert_eq!(["My App!", "東京", "Static"].map(suggested), ["my-app-3", "client", "static-2"]);
}

#[test]
fn only_a_client_registered_by_hand_with_no_redirect_acts_alone() {
    let with_secret = OAuthClient { secret: Some(Digest::of("secret")), ..client("app", LOCAL) };
    let bare = OAuthClient { redirects: Vec::new(), ..with_secret.clone() };
    let clients = [by_hand(bare.clone()), bare, by_hand(with_secret)];
    assert_eq!(clients.map(|client| client.own_credential().is_some()), [true, false, false]);
}

#[test]
fn a_code_needs_its_verifier_and_its_redirect_within_five_minutes() {
    let family = family(&connection("chat"), "code");
    let after = |seconds| now().plus(Duration::from_secs(seconds));
    assert_eq!(family.judge(&code(VERIFIER, CALLBACK), after(299)), Ok(TokenRedeemOutcome::Renew));
    for (proof, time) in [
        (code(VERIFIER, CALLBACK), after(300)),
        (code(&VERIFIER.to_lowercase(), CALLBACK), now()),
        (code(VERIFIER, LOCAL), now()),
    ] {
        assert_eq!(family.judge(&proof, time).unwrap_err().code, OAuthErrorCode::InvalidGrant);
    }
}

#[test]
fn a_proof_that_was_spent_ends_the_family_but_a_code_without_its_verifier_does_not() {
    let first = CodeOrRefreshToken::Refresh(refresh_token(1));
    let second = refresh_token(1).successor(&DigestKey::new(&[2; 32]), 1);
    assert_eq!(second.stem_digest(), refresh_token(1).stem_digest());
    let family = family(&connection("chat"), "code").renewed(&second, &Default::default(), now());
    let rule_result = |proof| family.judge(&proof, now()).ok();
    assert_eq!(rule_result(CodeOrRefreshToken::Refresh(second)), Some(TokenRedeemOutcome::Renew));
    assert_eq!(
        rule_result(first),
        Some(TokenRedeemOutcome::End(RevocationCause::RefreshTokenReused))
    );
    assert_eq!(
        rule_result(code(VERIFIER, CALLBACK)),
        Some(TokenRedeemOutcome::End(RevocationCause::CodeReplayed))
    );
    assert_eq!(rule_result(code(&VERIFIER.to_lowercase(), CALLBACK)), None);
}
