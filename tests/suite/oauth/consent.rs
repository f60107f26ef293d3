use serde_json::json;

use super::app::{
    App, HOSTED, LOCAL, OAuthFixture, assert_dead_end, assert_error, parameter, register,
};
use crate::harness::{PASSWORD, Person, assert_mentions, captured};

const SOVEREIGN: (&str, &str) = ("zone", "sovereign");

async fn verdict_on_a_secret(fixture: &OAuthFixture, token: &str) -> String {
    let secret = json!({"content": "Salaries", "classification": "confidential"});
    fixture.server.agent(token).call("capture", secret).await.verdict
}

#[tokio::test]
async fn the_page_leads_with_the_redirects_host_and_shows_the_name_as_text() {
    let fixture = OAuthFixture::new().await;
    let redirect = "https://xn--clude-5ve.test/callback";
    let metadata = json!({"client_name": "<b>Claude\u{202e}", "redirect_uris": [redirect]});
    let app = App::described(&register(&fixture.server, &metadata).await.json(), redirect);
    let response = fixture.ada.get(&app.consent_page(&[])).await;
    assert_mentions(&response.text, "<h1>Give access to <code>xn--clude-5ve.test</code>?</h1>");
    assert_mentions(&response.text, r"&#60;b&#62;Claude\u{202e}</q>, which nobody has checked");
    assert_mentions(response.header("content-security-policy"), "frame-ancestors 'none'");
    assert!(!response.text.contains("sovereign"));
}

#[tokio::test]
async fn only_a_loopback_redirect_is_said_to_stay_on_this_device() {
    let fixture = OAuthFixture::new().await;
    for (redirect, warning) in [
        (HOSTED, "Whoever runs that site"),
        (LOCAL, "a program on this device"),
        ("some-browser:https://assistant.test/callback", "pass the access on to any site"),
    ] {
        let app = App::register(&fixture.server, redirect).await;
        assert_mentions(&fixture.ada.page(&app.consent_page(&[])).await, warning);
    }
}

#[tokio::test]
async fn only_an_owners_own_form_consents_and_a_denial_makes_nothing() {
    let fixture = OAuthFixture::new().await;
    let (server, app) = (&fixture.server, App::register(&fixture.server, HOSTED).await);
    fixture.install.user("bob --role approver");
    let bob = Person::sign_in(server, "bob").await;
    assert_dead_end(&app.answered(&bob, &[], &[]).await, 403, "member");
    let mut forged = fixture.ada.clone();
    forged.form_token = bob.form_token;
    assert_dead_end(&app.answered(&forged, &[], &[]).await, 403, "not from your session");
    let stranger = app.answered(&Person::signed_out(server), &[], &[]).await;
    assert!(stranger.header("location").starts_with("/console/sign-in?done=nothing&next="));

    let denied = app.answered(&fixture.ada, &[], &[("answer", "deny")]).await;
    let answer = ["error", "iss"].map(|name| parameter(&denied, name));
    assert_eq!(answer, ["access_denied", server.url()]);
    assert!(fixture.connection("chat").await.is_null());
}

#[tokio::test]
async fn a_higher_zone_needs_the_password_and_a_redirect_that_stays_on_this_machine() {
    let fixture = OAuthFixture::new().await;
    let (hosted, local) =
        (App::register(&fixture.server, HOSTED).await, App::register(&fixture.server, LOCAL).await);
    for (app, password, status, why) in [
        (&hosted, PASSWORD, 422, "only for a client on this machine"),
        (&local, "", 422, "needs your password"),
        (&local, "wrong", 403, "not your password"),
    ] {
        let answered = app.answered(&fixture.ada, &[], &[SOVEREIGN, ("password", password)]).await;
        assert_dead_end(&answered, status, why);
    }
    let raised = fixture.tokens(&local, &[SOVEREIGN, ("password", PASSWORD)]).await;
    assert_eq!(verdict_on_a_secret(&fixture, &raised.access).await, "allowed");
    let usual = fixture.tokens(&local, &[("name", "usual")]).await;
    assert_eq!(verdict_on_a_secret(&fixture, &usual.access).await, "confidential_refused");

    // Nor is taking over a connection a way up.
    let id = fixture.connection("chat").await["id"].take();
    for (app, password, why) in [(&hosted, PASSWORD, "cannot take over"), (&local, "", "password")]
    {
        let reuse =
            [("answer", "reuse"), ("connection", id.as_str().unwrap()), ("password", password)];
        assert_dead_end(&app.answered(&fixture.ada, &[], &reuse).await, 422, why);
    }
}

#[tokio::test]
async fn a_reused_connection_keeps_its_trust_and_grants_and_loses_its_old_holder() {
    let fixture = OAuthFixture::new().await;
    let (old, new) = (
        App::register(&fixture.server, HOSTED).await,
        App::register(&fixture.server, HOSTED).await,
    );
    let before = fixture.tokens(&old, &[("trust", "20")]).await;
    fixture.install.succeeds("connection grant chat brain_query --deny").await;
    assert_eq!(fixture.status_with(&before.access).await, 200);
    assert_dead_end(&new.answered(&fixture.ada, &[], &[]).await, 422, "already exists");

    let id = fixture.connection("chat").await["id"].as_str().unwrap().to_owned();
    let page = fixture.ada.page(&new.consent_page(&[])).await;
    assert_mentions(&page, r#"value="chat-2""#);
    assert_mentions(&page, &format!(r#"value="{id}">chat (us-nexus, trust 20)"#));
    let after = fixture.tokens(&new, &[("answer", "reuse"), ("connection", &id)]).await;

    let agent = fixture.server.agent(&after.access);
    assert_eq!(agent.capture("Buy milk").await.verdict, "approval_required");
    agent.call("brain_query", json!({"query": "milk"})).await.assert_refused("not_granted");
    assert_eq!(fixture.status_with(&before.access).await, 401);
    assert_error(&old.refresh(&fixture.server, &before.refresh, &[]).await, "invalid_grant");
}

#[tokio::test]
async fn a_key_or_another_owners_connection_cannot_be_reused() {
    let fixture = OAuthFixture::new().await;
    let app = App::register(&fixture.server, HOSTED).await;
    fixture.install.key("laptop --owner ada").await;
    fixture.install.user("eve --role owner");
    parameter(
        &app.answered(&Person::sign_in(&fixture.server, "eve").await, &[], &[]).await,
        "code",
    );
    for name in ["laptop", "chat"] {
        let id = fixture.connection(name).await["id"].take();
        let reuse = [("answer", "reuse"), ("connection", id.as_str().unwrap())];
        assert_dead_end(&app.answered(&fixture.ada, &[], &reuse).await, 422, "cannot take over");
    }
}

#[tokio::test]
async fn a_consent_that_cannot_be_recorded_gives_no_code() {
    let fixture = OAuthFixture::new().await;
    let app = App::register(&fixture.server, HOSTED).await;
    fixture.install.database.fail_entries("oauth.granted").await;
    assert_dead_end(&app.answered(&fixture.ada, &[], &[]).await, 503, "try again");
    fixture.install.database.stop_failing().await;
    assert!(fixture.connection("chat").await.is_null());
    assert!(fixture.install.database.texts("SELECT record FROM oauth_families").await.is_empty());
}

#[tokio::test]
async fn consent_leads_with_the_clients_own_connection_and_preselects_no_other() {
    let fixture = OAuthFixture::new().await;
    let (first, local) =
        (App::register(&fixture.server, LOCAL).await, App::register(&fixture.server, LOCAL).await);
    fixture.tokens(&first, &[("name", "mine"), SOVEREIGN, ("password", PASSWORD)]).await;
    let page = fixture.ada.page(&local.consent_page(&[])).await;
    assert!(!page.contains(" selected"), "{page}");
    assert_mentions(&captured(&page, r"(?s)<select(.*?)</option>"), r#"value="">Choose one"#);

    let hosted = App::register(&fixture.server, HOSTED).await;
    fixture.tokens(&hosted, &[("trust", "20")]).await;
    let registered_anew = App::register(&fixture.server, HOSTED).await;
    for (app, name) in [(&first, "mine"), (&hosted, "chat"), (&registered_anew, "chat")] {
        let page = fixture.ada.page(&app.consent_page(&[])).await;
        let own = fixture.connection(name).await["id"].as_str().unwrap().to_owned();
        assert_eq!(captured(&page, r#"<option selected value="([^"]*)""#), own);
        assert_eq!(captured(&page, r#"name="answer" value="(\w+)""#), "reuse");
    }
}

#[tokio::test]
async fn raising_a_zone_later_takes_what_consent_would_have_taken() {
    let fixture = OAuthFixture::new().await;
    fixture.tokens(&App::register(&fixture.server, HOSTED).await, &[("name", "hosted")]).await;
    fixture.tokens(&App::register(&fixture.server, LOCAL).await, &[("name", "local")]).await;
    fixture.install.key("laptop").await;
    let page = async |name| {
        format!("/console/connections/{}", fixture.connection(name).await["id"].as_str().unwrap())
    };
    assert_mentions(&fixture.ada.page(&page("hosted").await).await, "“Chat”, at assistant.test");

    for (name, password, status) in [
        ("hosted", PASSWORD, 422),
        ("local", "", 422),
        ("local", "wrong", 403),
        ("laptop", "", 422),
        ("local", PASSWORD, 303),
    ] {
        let raise = [("change", "settings"), SOVEREIGN, ("password", password)];
        assert_eq!(fixture.ada.post(&page(name).await, &raise).await.status, status, "{name}");
        assert_eq!(fixture.connection(name).await["zone"] == "sovereign", status == 303);
    }
    let refused = fixture.install.fails("connection set hosted --zone sovereign").await;
    assert_mentions(&refused, "only for a client on this machine");
    let raised = fixture.install.run("connection set laptop --zone sovereign").await;
    assert_mentions(&raised.stderr, "warning: the zone sovereign sees confidential data");
}
