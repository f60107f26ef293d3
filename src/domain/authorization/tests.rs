use std::time::Duration;

use super::{
    ErrorCode,
    client::{Client, Enrolment, Registration},
    consent::Admission,
    family::{Ending, Ruling},
    fixtures::*,
    parameters::Parameters,
    redirect::Redirect,
    request::Rejection,
    token::{Proof, narrowed},
};
use crate::domain::{
    digest::{Digest, DigestKey},
    fixtures::{connection, json, now},
    name::{TenantName, ZoneName},
    roster::Roster,
    scope::{Scope, Scopes},
    zone::Zones,
};

const LOCAL: &str = "http://127.0.0.1:3000/back";

fn redirect(text: &str) -> Redirect {
    text.parse().unwrap()
}

fn by_hand(client: Client) -> Client {
    let enrolment = Enrolment {
        tenant: TenantName::default(),
        name: "app".parse().unwrap(),
        zone: ZoneName::us_nexus(),
        created_at: now(),
        revoked_at: None,
    };
    Client { registration: Registration::ByHand(enrolment), ..client }
}

#[test]
fn a_redirect_is_https_loopback_or_an_apps_own() {
    for sound in [CALLBACK, LOCAL, "http://[::1]/", "cursor://app/back", "org.example.app:/back"] {
        assert!(sound.parse::<Redirect>().is_ok(), "{sound}");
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
        assert!(unsound.parse::<Redirect>().is_err(), "{unsound}");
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
    let is_ours = |query: &str| charter().check_resources(&Parameters::decode(query.as_bytes()));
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
        assert_eq!(fault.code, ErrorCode::InvalidTarget, "{other}");
    }
}

#[test]
fn a_metadata_document_has_a_plain_https_address_on_a_listed_host() {
    let document_of = |id: &str| charter().document_of(&id.parse().unwrap());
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
    let is_taken = |id: &str| Client::of_document(id.parse().unwrap(), &document).is_ok();
    assert_eq!(["https://app.test/a", "https://app.test/b"].map(is_taken), [true, false]);
}

#[test]
fn an_error_is_not_returned_to_a_site_that_only_a_stranger_named() {
    let rejection = |client| request(client, "response_type=token&state=a+b").unwrap_err();
    assert!(matches!(rejection(client("app", CALLBACK)), Rejection::Shown(_)));
    assert!(matches!(rejection(by_hand(client("app", CALLBACK))), Rejection::Returned(_)));
    let Rejection::Returned(url) = rejection(client("app", LOCAL)) else { panic!("it was shown") };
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
    assert_eq!(narrowed(&granted, Some(Scopes::all())).unwrap_err().code, ErrorCode::InvalidScope);
}

#[test]
fn a_higher_zone_is_only_for_loopback_or_a_redirect_registered_by_hand() {
    for (client, sovereign) in [
        (client("app", LOCAL), Admission::WithPassword),
        (by_hand(client("app", CALLBACK)), Admission::WithPassword),
        (client("app", CALLBACK), Admission::Closed),
        (client("app", "app://localhost/back"), Admission::Closed),
    ] {
        let request = request(client, SOUND_QUERY).unwrap();
        let admission = |zone| request.admission(&zone, &Zones::default());
        assert_eq!(admission(ZoneName::us_nexus()), Admission::Open);
        assert_eq!(admission(ZoneName::sovereign()), sovereign);
    }
}

#[test]
fn the_suggested_name_is_a_free_one() {
    let roster = Roster::new(vec![connection("my-app"), connection("my-app-2")], now());
    let suggested = |name: &str| {
        let client = Client { name: name.into(), ..client("app", LOCAL) };
        request(client, SOUND_QUERY).unwrap().suggested_name(&roster).unwrap().to_string()
    };
    assert_eq!(["My App!", "東京", "Static"].map(suggested), ["my-app-3", "client", "static-2"]);
}

#[test]
fn only_a_client_registered_by_hand_with_no_redirect_acts_alone() {
    let with_secret = Client { secret: Some(Digest::of("secret")), ..client("app", LOCAL) };
    let bare = Client { redirects: Vec::new(), ..with_secret.clone() };
    let clients = [by_hand(bare.clone()), bare, by_hand(with_secret)];
    assert_eq!(clients.map(|client| client.own_credential().is_some()), [true, false, false]);
}

#[test]
fn a_code_needs_its_verifier_and_its_redirect_within_five_minutes() {
    let family = family(&connection("chat"), "code");
    let after = |seconds| now().plus(Duration::from_secs(seconds));
    assert_eq!(family.judge(&code(VERIFIER, CALLBACK), after(299)), Ok(Ruling::Renew));
    for (proof, time) in [
        (code(VERIFIER, CALLBACK), after(300)),
        (code(&VERIFIER.to_lowercase(), CALLBACK), now()),
        (code(VERIFIER, LOCAL), now()),
    ] {
        assert_eq!(family.judge(&proof, time).unwrap_err().code, ErrorCode::InvalidGrant);
    }
}

#[test]
fn a_proof_that_was_spent_ends_the_family_but_a_code_without_its_verifier_does_not() {
    let first = Proof::Refresh(refresh_token(1));
    let second = refresh_token(1).successor(&DigestKey::new(&[2; 32]), 1);
    assert_eq!(second.stem_digest(), refresh_token(1).stem_digest());
    let family = family(&connection("chat"), "code").renewed(&second, &Default::default(), now());
    let ruling = |proof| family.judge(&proof, now()).ok();
    assert_eq!(ruling(Proof::Refresh(second)), Some(Ruling::Renew));
    assert_eq!(ruling(first), Some(Ruling::End(Ending::RefreshTokenReused)));
    assert_eq!(ruling(code(VERIFIER, CALLBACK)), Some(Ruling::End(Ending::CodeReplayed)));
    assert_eq!(ruling(code(&VERIFIER.to_lowercase(), CALLBACK)), None);
}
