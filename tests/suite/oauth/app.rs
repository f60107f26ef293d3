//! An OAuth client that takes each step by hand, and a server with an owner to consent.

use serde_json::{Value, json};
use url::{Url, form_urlencoded::Serializer};

use crate::harness::{Install, Person, Request, Response, Server};

/// No test follows a redirect, so nothing is ever sent to these.
pub const HOSTED: &str = "https://assistant.test/callback";
pub const LOCAL: &str = "http://127.0.0.1:1/callback";
/// The example of RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

pub type Fields<'a> = &'a [(&'a str, &'a str)];

pub struct OAuthFixture {
    pub server: Server,
    pub ada: Person,
    pub install: Install,
}

#[derive(Clone)]
pub struct App {
    pub id: String,
    pub secret: String,
    pub redirect: String,
}

pub struct Tokens {
    pub access: String,
    pub refresh: String,
}

impl OAuthFixture {
    pub async fn new() -> Self {
        Self::with("").await
    }

    pub async fn with(config: &str) -> Self {
        let install = Install::with(config).await;
        install.user("ada --role owner");
        let server = install.serve().await;
        Self { ada: Person::sign_in(&server, "ada").await, server, install }
    }

    /// Consents as a new connection, unless `answer` says otherwise, and returns the code.
    pub async fn code(&self, app: &App, answer: Fields<'_>) -> String {
        parameter(&app.answered(&self.ada, &[], answer).await, "code")
    }

    pub async fn tokens(&self, app: &App, answer: Fields<'_>) -> Tokens {
        Tokens::of(&app.redeem(&self.server, &self.code(app, answer).await, &[]).await)
    }

    /// The HTTP status of a call.
    pub async fn status_with(&self, token: &str) -> u16 {
        self.server.agent(token).call("held_list", json!({})).await.http.status
    }

    pub async fn connection(&self, name: &str) -> Value {
        let listed = self.install.list("connection list").await;
        let found = listed.as_array().unwrap().iter().find(|one| one["name"] == name);
        found.cloned().unwrap_or_default()
    }

    /// One field of each ledger entry of this kind.
    pub async fn recorded(&self, event: &str, field: &str) -> Vec<Value> {
        let entries = self.install.ledger().await.into_iter();
        entries.filter(|entry| entry["event"] == event).map(|entry| entry[field].clone()).collect()
    }
}

impl App {
    pub async fn register(server: &Server, redirect: &str) -> Self {
        let metadata = json!({"client_name": "Chat", "redirect_uris": [redirect]});
        Self::described(&register(server, &metadata).await.json(), redirect)
    }

    pub fn described(client: &Value, redirect: &str) -> Self {
        let id = client["client_id"].as_str().unwrap_or_else(|| panic!("{client}")).to_owned();
        let secret = client["client_secret"].as_str().unwrap_or_default().to_owned();
        Self { id, secret, redirect: redirect.to_owned() }
    }

    /// A sound authorization request, but for `changes`.
    pub fn query(&self, changes: Fields<'_>) -> String {
        let sound = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", &self.redirect),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("state", "a&b é"),
        ];
        encoded(&amended(&sound, changes))
    }

    pub async fn authorize(&self, server: &Server, changes: Fields<'_>) -> Response {
        server.get(&format!("/oauth/authorize?{}", self.query(changes))).await
    }

    pub fn consent_page(&self, changes: Fields<'_>) -> String {
        format!("/console/consent?{}", self.query(changes))
    }

    pub async fn answered(&self, by: &Person, query: Fields<'_>, answer: Fields<'_>) -> Response {
        let usual = [("answer", "allow"), ("name", "chat"), ("zone", "us-nexus"), ("trust", "55")];
        by.post(&self.consent_page(query), &amended(&usual, answer)).await
    }

    pub fn redeem(&self, server: &Server, code: &str, changes: Fields<'_>) -> Request {
        let sound = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", &self.redirect),
        ];
        self.post(server, "/oauth/token", &amended(&sound, changes))
    }

    pub fn refresh(&self, server: &Server, token: &str, changes: Fields<'_>) -> Request {
        let sound = [("grant_type", "refresh_token"), ("refresh_token", token)];
        self.post(server, "/oauth/token", &amended(&sound, changes))
    }

    pub fn act_alone(&self, server: &Server, changes: Fields<'_>) -> Request {
        self.post(
            server,
            "/oauth/token",
            &amended(&[("grant_type", "client_credentials")], changes),
        )
    }

    pub fn revoke(&self, server: &Server, token: &str) -> Request {
        self.post(server, "/oauth/revoke", &[("token", token)])
    }

    fn post(&self, server: &Server, path: &str, fields: Fields<'_>) -> Request {
        let own = [("client_id", self.id.as_str()), ("client_secret", &self.secret)];
        let request = server.stranger().post(path).body(encoded(&amended(&own, fields)));
        request.header("content-type", "application/x-www-form-urlencoded")
    }
}

impl Tokens {
    #[track_caller]
    pub fn of(response: &Response) -> Self {
        assert_eq!(response.status, 200, "{response:?}");
        assert_eq!(response.header("cache-control"), "no-store");
        let text = |name| response.json()[name].as_str().unwrap_or_default().to_owned();
        Self { access: text("access_token"), refresh: text("refresh_token") }
    }
}

pub fn register(server: &Server, metadata: &Value) -> Request {
    server.stranger().post("/oauth/register").body(metadata.to_string())
}

/// Of the address that a response redirects to.
#[track_caller]
pub fn parameter(response: &Response, name: &str) -> String {
    let url = Url::parse(response.header("location")).unwrap_or_else(|_| panic!("{response:?}"));
    let found = url.query_pairs().find(|(key, _)| key == name);
    found.unwrap_or_else(|| panic!("no {name} in {url}")).1.into_owned()
}

#[track_caller]
pub fn assert_error(response: &Response, code: &str) {
    let status = if code == "invalid_client" { 401 } else { 400 };
    assert_eq!((response.status, response.json()["error"].as_str()), (status, Some(code)));
}

/// The human is told, and the browser is sent nowhere.
#[track_caller]
pub fn assert_dead_end(response: &Response, status: u16, why: &str) {
    assert_eq!((response.status, response.header("location")), (status, ""), "{response:?}");
    crate::harness::assert_mentions(&response.text, why);
}

fn amended<'a>(usual: Fields<'a>, changes: Fields<'a>) -> Vec<(&'a str, &'a str)> {
    let kept = usual.iter().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
    kept.chain(changes).copied().collect()
}

fn encoded(fields: Fields<'_>) -> String {
    Serializer::new(String::new()).extend_pairs(fields).finish()
}
