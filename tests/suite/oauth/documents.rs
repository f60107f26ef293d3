//! Clients whose id is the address of a metadata document. Each test lists only its own host.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use axum::{
    Json, Router,
    http::{StatusCode, Uri},
    response::{IntoResponse, Redirect},
};
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::app::{App, HOSTED, LOCAL, OAuthFixture, Tokens, assert_dead_end, assert_error};
use crate::harness::{Person, assert_mentions};

struct Host {
    authority: String,
    requests: Arc<AtomicUsize>,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

impl Host {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let authority = listener.local_addr().unwrap().to_string();
        let requests = Arc::new(AtomicUsize::new(0));
        let (counter, origin) = (requests.clone(), format!("http://{authority}"));
        let router = Router::new().fallback(async move |uri: Uri| {
            counter.fetch_add(1, Relaxed);
            let document = |path: &str, name: &str| {
                let id = format!("{origin}{path}");
                Json(json!({"client_id": id, "client_name": name, "redirect_uris": [HOSTED]}))
            };
            match uri.path() {
                "/sound" | "/copied" => document("/sound", "Assistant").into_response(),
                "/huge" => document("/huge", &"x".repeat(17_000)).into_response(),
                "/moved" => Redirect::temporary("/target").into_response(),
                "/target" => document("/moved", "Assistant").into_response(),
                "/page" => "<html>".into_response(),
                _ => StatusCode::NOT_FOUND.into_response(),
            }
        });
        let serving = tokio::spawn(axum::serve(listener, router).into_future());
        Self { authority, requests, _serving: AbortOnDropHandle::new(serving) }
    }

    async fn listed(&self) -> OAuthFixture {
        OAuthFixture::with(&format!("[oauth]\nmetadata_hosts = ['{}']", self.authority)).await
    }

    fn app(&self, path: &str) -> App {
        App::described(&json!({"client_id": format!("http://{}{path}", self.authority)}), HOSTED)
    }
}

#[tokio::test]
async fn a_client_with_a_document_needs_no_registration() {
    let host = Host::start().await;
    let (fixture, app) = (host.listed().await, host.app("/sound"));
    let page = fixture.ada.page(app.authorize(&fixture.server, &[]).await.header("location")).await;
    assert_mentions(&page, &app.id);

    let tokens = fixture.tokens(&app, &[]).await;
    let renewed = Tokens::of(&app.refresh(&fixture.server, &tokens.refresh, &[]).await);
    assert_eq!(fixture.status_with(&renewed.access).await, 200);
    assert_error(&app.act_alone(&fixture.server, &[]).await, "invalid_client");
    let elsewhere = app.answered(&fixture.ada, &[("redirect_uri", LOCAL)], &[]).await;
    assert_dead_end(&elsewhere, 400, "not one that this client registered");
}

#[tokio::test]
async fn a_document_that_is_moved_huge_copied_or_missing_is_refused() {
    let host = Host::start().await;
    let fixture = host.listed().await;
    for (path, why) in [
        ("/moved", "answered 307"),
        ("/huge", "larger than"),
        ("/copied", "names another"),
        ("/page", "malformed"),
        ("/missing", "answered 404"),
    ] {
        assert_dead_end(&fixture.ada.get(&host.app(path).consent_page(&[])).await, 400, why);
    }
    assert_eq!(host.requests.load(Relaxed), 5);
}

#[tokio::test]
async fn only_an_owner_makes_the_server_fetch_and_only_from_a_listed_host() {
    let (listed, unlisted) = (Host::start().await, Host::start().await);
    let fixture = listed.listed().await;
    let app = unlisted.app("/sound");
    assert_dead_end(&app.authorize(&fixture.server, &[]).await, 400, "metadata_hosts");
    assert_dead_end(&app.answered(&fixture.ada, &[], &[]).await, 400, "metadata_hosts");

    fixture.install.user("bob --role approver");
    let page = listed.app("/sound").authorize(&fixture.server, &[]).await;
    let bob = Person::sign_in(&fixture.server, "bob").await;
    assert_eq!(bob.get(page.header("location")).await.status, 403);
    assert_eq!(fixture.server.get(page.header("location")).await.status, 303);
    assert_eq!([listed, unlisted].map(|host| host.requests.load(Relaxed)), [0, 0]);
}
