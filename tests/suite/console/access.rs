//! Who may open and post what: credentials, other sites, roles and tenants.

use super::assert_omits;
use crate::{
    approvals::fixture::{ApprovalFixture, HeldCall},
    harness::{PASSWORD, Person, assert_mentions},
};

const SECRET: &str = "merger-plan";

/// Each page, by the least role that opens it.
struct Pages {
    held_call: HeldCall,
    auditor: Vec<String>,
    approver: Vec<String>,
    owner: Vec<String>,
}

impl Pages {
    async fn of(fixture: &ApprovalFixture) -> Self {
        let held = fixture.delete(SECRET).await;
        let (held_call, call) = (HeldCall::of(&held), format!("/calls/{}", held.receipt()));
        let under = |paths: &[&str]| paths.iter().map(|path| format!("/console{path}")).collect();
        let (receipt, chat) = (format!("{call}/receipt"), fixture.chat_page().await);
        let request = format!("/approvals/{}", held_call.id);
        Self {
            auditor: under(&[
                "",
                "/account",
                "/account/passkeys",
                "/ledger",
                "/ledger/chain",
                "/ledger?note=Plan",
                "/ledger/export",
                "/ledger/entries/0",
                "/ledger/checkpoint",
                &call,
                &receipt,
            ]),
            approver: under(&[
                "/approvals",
                &request,
                &format!("{request}/arguments"),
                &format!("{request}/version"),
            ]),
            owner: under(&[
                "/connections",
                "/connections/new",
                chat.trim_start_matches("/console"),
                &format!("{}/changes", chat.trim_start_matches("/console")),
                "/tools",
                "/users",
                "/users/olga",
                "/tools/definition?name=files_read",
            ]),
            held_call,
        }
    }

    fn all(&self) -> impl Iterator<Item = &String> {
        self.auditor.iter().chain(&self.approver).chain(&self.owner)
    }
}

#[tokio::test]
async fn no_bearer_credential_opens_a_page_and_a_session_calls_nothing() {
    let fixture = ApprovalFixture::new().await;
    let (owner, pages) = (fixture.owner().await, Pages::of(&fixture).await);
    let human_token = fixture.install.succeeds("user token olga").await;

    for credential in [fixture.key.as_str(), human_token.trim()] {
        let mut holder = Person::signed_out(&fixture.server);
        holder.cookie = format!("doorward_session={credential}");
        let requests = pages.all().map(|path| holder.get(path));
        for request in requests.chain([pages.held_call.post(&holder, "approve")]) {
            let response = request.header("authorization", &format!("Bearer {credential}")).await;
            assert!(response.header("location").starts_with("/console/sign-in"), "{response:?}");
        }
    }
    let session = fixture.server.agent(owner.cookie.split_once('=').unwrap().1);
    for path in ["/mcp", &format!("/human/approvals/{}/decision", pages.held_call.id)] {
        assert_eq!(session.post(path).header("cookie", &owner.cookie).await.status, 401);
    }
    assert_eq!(fixture.state(&pages.held_call).await, "pending");
}

#[tokio::test]
async fn a_form_from_another_site_or_session_is_refused() {
    let fixture = ApprovalFixture::new().await;
    let (owner, held_call) = (fixture.owner().await, fixture.held("a").await);
    let credentials = [("name", "olga"), ("password", PASSWORD)];

    for (header, value) in [
        ("origin", "https://other.test"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ] {
        assert_eq!(held_call.post(&owner, "approve").header(header, value).await.status, 403);
        let sign_in = Person::signed_out(&fixture.server).post("/console/sign-in", &credentials);
        assert_eq!(sign_in.header(header, value).await.status, 403);
    }
    for token in [String::new(), Person::sign_in(&fixture.server, "olga").await.form_token] {
        let mut forger = owner.clone();
        forger.form_token = token;
        assert_eq!(held_call.post(&forger, "approve").await.status, 403);
    }
    assert_eq!(fixture.state(&held_call).await, "pending");

    held_call.post(&owner, "approve").header("origin", fixture.server.url()).await;
    assert_eq!(fixture.state(&held_call).await, "approved");
}

#[tokio::test]
async fn each_role_opens_its_pages_and_an_auditor_neither_decides_nor_sees_arguments() {
    let fixture = ApprovalFixture::new().await;
    let pages = Pages::of(&fixture).await;
    let (auditor, approver) =
        (fixture.person("aud --role auditor").await, fixture.person("app --role approver").await);
    let owner = fixture.owner().await;

    for path in pages.all() {
        let seen = auditor.get(path).await;
        assert_omits(&seen.text, SECRET);
        let statuses = [seen.status, approver.get(path).await.status, owner.get(path).await.status];
        let expected = [pages.auditor.contains(path), !pages.owner.contains(path), true];
        assert_eq!(statuses, expected.map(|opens| if opens { 200 } else { 403 }), "{path}");
    }
    for decision in ["approve", "deny"] {
        let refused = pages.held_call.post(&auditor, decision).await;
        assert_eq!(refused.status, 403);
        assert_omits(&refused.text, SECRET);
    }
    let fields = [("name", "mine"), ("change", "revoke"), ("digest", &pages.held_call.digest)];
    for path in [
        "/console/connections/new",
        &fixture.chat_page().await,
        "/console/tools/definition?name=files_read",
    ] {
        assert_eq!(approver.post(path, &fields).await.status, 403, "{path}");
    }
    assert_eq!(fixture.state(&pages.held_call).await, "pending");
}

#[tokio::test]
async fn no_user_sees_or_changes_another_tenant() {
    let fixture = ApprovalFixture::with("[tenants.acme.brain]").await;
    let pages = Pages::of(&fixture).await;
    let stranger = fixture.person("abe --role owner --tenant acme").await;

    for path in pages.all() {
        let seen = stranger.get(path).await;
        let names_ours = path.contains('-') || path.contains("files_") || path.contains("olga");
        assert_eq!(seen.status, if names_ours { 404 } else { 200 }, "{path}");
        for ours in [SECRET, "key:chat", ">chat<", "files_"] {
            assert_omits(&seen.text, ours);
        }
    }
    assert_eq!(pages.held_call.post(&stranger, "approve").await.status, 404);
    for step in ["", "prompt"] {
        let row = format!("request_{}", pages.held_call.id);
        let fields = [(&*row, &*pages.held_call.digest), ("decision", "approve"), ("step", step)];
        assert_eq!(stranger.post("/console/approvals", &fields).await.status, 404);
    }
    for change in ["revoke", "lift"] {
        let fields = [("change", change), ("newest_mark", "2100-01-01T00:00:00.000Z")];
        assert_eq!(stranger.post(&fixture.chat_page().await, &fields).await.status, 404);
    }
    assert_eq!(fixture.state(&pages.held_call).await, "pending");
}

#[tokio::test]
async fn every_answer_has_the_strict_policy_and_no_other_origin_may_read_it() {
    let fixture = ApprovalFixture::new().await;
    let (owner, pages) = (fixture.owner().await, Pages::of(&fixture).await);

    let others = ["/console/sign-in", "/console/no/such/page", "/console/calls/no-id"];
    for path in pages.all().map(String::as_str).chain(others) {
        let response = owner.get(path).header("origin", "http://localhost:1").await;
        let policy = response.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"), "{path}");
        assert_mentions(policy, "frame-ancestors 'none'");
        assert_eq!(response.header("cache-control"), "no-store");
        assert_eq!(response.header("access-control-allow-origin"), "");
    }
}
