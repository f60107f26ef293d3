//! Passkeys over HTTP, with an authenticator made here that can also misbehave. `browser.rs` uses
//! Chromium's.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::approvals::fixture::{ApprovalFixture, HeldCall};
use crate::harness::{Install, PASSWORD, Person, Response, assert_mentions, each};

const SITE: &str = "http://localhost:8788";
const PASSKEYS: &str = "/console/account/passkeys";

#[derive(Clone)]
struct Authenticator {
    key: SigningKey,
    origin: &'static str,
    flags: u8,
}

fn text(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

impl Authenticator {
    fn new(seed: u8) -> Self {
        Self { key: SigningKey::from_bytes(&[seed; 32]), origin: SITE, flags: 0b101 }
    }

    /// It has the members of both a creation and an assertion.
    fn answer(&self, ceremony: &str, prompt: &Value) -> String {
        let client =
            json!({"type": ceremony, "challenge": prompt["challenge"], "origin": self.origin})
                .to_string();
        let data = [&Sha256::digest("localhost")[..], &[self.flags, 0, 0, 0, 0]].concat();
        let signature = self.key.sign(&[&data[..], &Sha256::digest(&client)].concat());
        let public = self.key.verifying_key().to_bytes();
        let spki = [&hex::decode("302a300506032b6570032100").unwrap()[..], &public].concat();
        json!({
            "credential": text(public), "spki": text(spki), "algorithm": -8,
            "authenticator_data": text(data), "client_data": text(client),
            "signature": text(signature.to_bytes()),
        })
        .to_string()
    }

    /// The fields that the script adds to a form.
    async fn fields(
        &self,
        person: &Person,
        path: &str,
        form: &[(&str, &str)],
    ) -> [(&'static str, String); 3] {
        let prompt = person.post(path, &[form, &[("step", "prompt")]].concat()).await.json();
        let ceremony = if path == PASSKEYS { "webauthn.create" } else { "webauthn.get" };
        let issued = Some(&prompt["issued"]).filter(|it| it.is_object()).map(Value::to_string);
        [
            ("passkey", self.answer(ceremony, &prompt)),
            ("batch", prompt["batch"].to_string()),
            ("issued", issued.unwrap_or_default()),
        ]
    }

    async fn post(&self, person: &Person, path: &str, form: &[(&str, &str)]) -> Response {
        send(person, path, form, &self.fields(person, path, form).await).await
    }
}

async fn send(
    person: &Person,
    path: &str,
    form: &[(&str, &str)],
    added: &[(&str, String)],
) -> Response {
    let added = added.iter().map(|(name, value)| (*name, value.as_str()));
    person.post(path, &Vec::from_iter(form.iter().copied().chain(added))).await
}

async fn enrolled(approvals: &str) -> (ApprovalFixture, Person, Authenticator) {
    let mut fixture = ApprovalFixture::new().await;
    let config = format!(
        "public_url = '{SITE}'\n{}[approvals]\n{approvals}",
        fixture.upstream.config("files")
    );
    assert!(fixture.mounted.reload(&config).await);
    let (ada, passkey) = (fixture.person("ada --role approver").await, Authenticator::new(1));
    let added = passkey.post(&ada, PASSKEYS, &[("label", "Phone"), ("password", PASSWORD)]).await;
    assert_eq!(added.status, 303, "{added:?}");
    (fixture, ada, passkey)
}

fn approving(request: &HeldCall) -> [(&str, &str); 2] {
    [("decision", "approve"), ("digest", &request.digest)]
}

#[tokio::test]
async fn where_a_passkey_is_required_nothing_else_approves_and_a_receipt_names_the_key() {
    let (fixture, ada, passkey) = enrolled("passkey = 'required'").await;
    let (request, other) = (fixture.held("a").await, fixture.held("b").await);
    let token = fixture.server.agent(fixture.install.succeeds("user token ada").await.trim());
    let at_the_shell = format!("approval approve {} --digest {}", request.id, request.digest);
    assert_mentions(&fixture.install.fails(&at_the_shell).await, "passkey");
    assert_eq!(request.decide(&token, "APPROVE").await.status, 403);
    assert_mentions(&request.post(&ada, "approve").await.text, "must be signed with a passkey");
    assert_eq!(other.decide(&token, "DENY").await.status, 200);

    assert_eq!(passkey.post(&ada, &request.page(), &approving(&request)).await.status, 303);
    let ran = fixture.delete("a").await;
    let listed = fixture.install.list("user passkey list ada").await;
    let signed =
        format!("by user:ada, who signed with the passkey {}", each(&listed, "fingerprint")[0]);
    fixture.install.succeeds(&format!("user passkey remove ada {}", each(&listed, "id")[0])).await;
    assert_mentions(&fixture.summary_of(&ran).await, &signed);

    let verify = format!(
        "receipt verify receipt.json --key {}",
        fixture.install.succeeds("ledger key").await
    );
    fixture.install.files.write("arguments.json", r#"{"path": "a"}"#);
    fixture.install.succeeds(&format!("{verify} --arguments arguments.json")).await;
    let mut receipt: Value =
        serde_json::from_str(&fixture.install.files.read("receipt.json")).unwrap();
    receipt["entries"].as_array_mut().unwrap().remove(0);
    fixture.install.files.write("receipt.json", receipt.to_string());
    assert_mentions(&fixture.install.fails(&verify).await, "not enrolled");
}

#[tokio::test]
async fn a_signature_counts_only_for_its_request_its_terms_its_user_and_our_site() {
    let (fixture, ada, passkey) = enrolled("").await;
    let (request, other) = (fixture.held("a").await, fixture.held("b").await);
    let (page, form) = (request.page(), approving(&request));
    let signed = passkey.fields(&ada, &page, &form).await;
    let (bo, wider) = (
        fixture.person("bo --role approver").await,
        [&form[..], &[("extent", "standing")]].concat(),
    );

    for (refused, cause) in [
        (send(&ada, &other.page(), &approving(&other), &signed).await, "signed something else"),
        (send(&ada, &page, &wider, &signed).await, "signed something else"),
        (send(&bo, &page, &form, &signed).await, "not enrolled"),
        (Authenticator::new(2).post(&ada, &page, &form).await, "not enrolled"),
        (
            Authenticator { origin: "http://localhost:1", ..passkey.clone() }
                .post(&ada, &page, &form)
                .await,
            "another site",
        ),
        (
            Authenticator { flags: 0b001, ..passkey.clone() }.post(&ada, &page, &form).await,
            "did not verify",
        ),
    ] {
        assert_eq!(refused.status, 422);
        assert_mentions(&refused.text, cause);
    }
    assert_eq!(fixture.events("approval.decided").await.len(), 0);

    let rows = [&request, &other].map(|it| (format!("request_{}", it.id), &it.digest));
    let both = [(&*rows[0].0, &**rows[0].1), (&rows[1].0, rows[1].1), ("decision", "approve")];
    assert_eq!(passkey.post(&ada, "/console/approvals", &both).await.status, 303);
    assert_mentions(
        &fixture.summary_of(&fixture.delete("b").await).await,
        "signed with the passkey",
    );
}

#[tokio::test]
async fn a_passkey_signs_in_once_for_each_challenge_until_it_is_removed() {
    let (fixture, ada, passkey) = enrolled("").await;
    let (stranger, path, form) =
        (Person::signed_out(&fixture.server), "/console/sign-in", [("name", "ada")]);
    let signed = passkey.fields(&stranger, path, &form).await;
    let session =
        Person::given(&fixture.server, &send(&stranger, path, &form, &signed).await).await;
    assert_eq!(send(&stranger, path, &form, &signed).await.status, 409);

    let id = each(&fixture.install.list("user passkey list ada").await, "id").remove(0);
    ada.submit(PASSKEYS, &[("remove", &id)]).await;
    assert_eq!(session.get("/console").await.status, 303);
    assert_eq!(passkey.post(&stranger, path, &form).await.status, 422);
}

#[tokio::test]
async fn enrolling_takes_the_password_and_a_user_who_is_enabled_again_has_no_credential() {
    let (fixture, ada, passkey) = enrolled("").await;
    let (right, wrong) = ([("password", PASSWORD)], [("password", "a wrong guess")]);
    let made = Authenticator::new(2).fields(&ada, PASSKEYS, &right).await;
    assert_eq!(send(&ada, PASSKEYS, &wrong, &made).await.status, 403);
    assert_mentions(&passkey.post(&ada, PASSKEYS, &right).await.text, "enrolled already");

    fixture.install.succeeds("user disable ada").await;
    fixture.install.succeeds("user enable ada").await;
    assert_eq!(fixture.install.list("user passkey list ada").await, json!([]));
    assert_eq!(ada.get("/console").await.status, 303);
}

#[tokio::test]
async fn requiring_passkeys_where_no_browser_would_use_one_stops_the_start() {
    for url in ["", "public_url = 'http://brain.lan'", "public_url = 'https://192.0.2.1'"] {
        let install = Install::on_sqlite(&format!("{url}\n[approvals]\npasskey = 'required'"));
        assert_mentions(&install.fails("serve").await, "`approvals.passkey`");
        install.skip_final_verification();
    }
}
