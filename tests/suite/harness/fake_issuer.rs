//! An identity provider that signs whatever claims a test writes, with Ed25519.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, Uri},
};
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode, get_current_timestamp, jwk::Jwk};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::task::AbortOnDropHandle;

const PKCS8_PREFIX: &str = "302e020100300506032b657004220420";

pub struct FakeIssuer {
    pub url: String,
    shared: Arc<Shared>,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

#[derive(Default)]
struct Shared {
    documents: Mutex<HashMap<String, Value>>,
    requests: Mutex<Vec<String>>,
    condition: watch::Sender<Condition>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Condition {
    #[default]
    Well,
    Failing,
    Hanging,
}

impl FakeIssuer {
    pub const DISCOVERY: &str = "/realm/.well-known/openid-configuration";
    pub const KEYS: &str = "/keys";
    /// Of [`token`](Self::token)s, and what [`config`](Self::config) accepts.
    pub const AUDIENCE: &str = "doorward";

    /// It publishes the key `first`.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/realm", listener.local_addr().unwrap());
        let shared = Arc::<Shared>::default();
        let routes = Router::new().fallback(answer).with_state(shared.clone());
        let serving = tokio::spawn(axum::serve(listener, routes).into_future());
        let issuer = Self { url, shared, _serving: AbortOnDropHandle::new(serving) };
        issuer.serve(Self::DISCOVERY, issuer.metadata());
        issuer.publish(&["first"]);
        issuer
    }

    /// Its entry in the config, for any audience that the server has by default.
    pub fn bare_config(&self) -> String {
        format!("[[issuers]]\nissuer = '{}'\nalgorithms = ['EdDSA']\n", self.url)
    }

    /// Its entry in the config. Further settings may follow it.
    pub fn config(&self) -> String {
        format!("{}audiences = ['{}']\n", self.bare_config(), Self::AUDIENCE)
    }

    pub fn metadata(&self) -> Value {
        json!({"issuer": self.url, "jwks_uri": self.url.replace("/realm", Self::KEYS)})
    }

    /// Null stands for a 404.
    pub fn serve(&self, path: &str, document: Value) {
        self.shared.documents.lock().unwrap().insert(path.to_owned(), document);
    }

    /// Replaces its keys. They come after some that are no use for checking a signature.
    pub fn publish(&self, kids: &[&str]) {
        let public = |kid: &&str| {
            let mut jwk = json!(Jwk::from_encoding_key(&key(kid), Algorithm::EdDSA).unwrap());
            jwk["kid"] = json!(kid);
            jwk
        };
        let mut for_encryption = public(&"enc");
        for_encryption["use"] = json!("enc");
        let secret = json!({"kty": "oct", "kid": "shared", "k": "c2VjcmV0"});
        let keys = [for_encryption, secret, json!({"kty": "new", "kid": 7})].into_iter();
        let keys: Vec<_> = keys.chain(kids.iter().map(public)).collect();
        self.serve(Self::KEYS, json!({"keys": keys}));
    }

    pub fn set(&self, condition: Condition) {
        self.shared.condition.send_replace(condition);
    }

    pub fn requests_for(&self, path: &str) -> usize {
        self.shared.requests.lock().unwrap().iter().filter(|asked| *asked == path).count()
    }

    /// Those of `alice` through `chat`, with `changes`. A null removes a claim.
    pub fn claims(&self, changes: Value) -> Value {
        let mut claims = json!({
            "iss": self.url, "sub": "alice", "client_id": "chat", "aud": Self::AUDIENCE,
            "scope": "mcp:tools", "exp": get_current_timestamp() + 3600,
        });
        let all = claims.as_object_mut().unwrap();
        all.extend(changes.as_object().unwrap().clone());
        all.retain(|_, value| !value.is_null());
        claims
    }

    pub fn token(&self, changes: Value) -> String {
        self.signed("first", Some("first"), changes)
    }

    /// By the key `signer`, whatever `kid` says.
    pub fn signed(&self, signer: &str, kid: Option<&str>, changes: Value) -> String {
        let header = Header { kid: kid.map(str::to_owned), ..Header::new(Algorithm::EdDSA) };
        encode(&header, &self.claims(changes), &key(signer)).unwrap()
    }
}

fn key(name: &str) -> EncodingKey {
    let der = [hex::decode(PKCS8_PREFIX).unwrap(), Sha256::digest(name).to_vec()];
    EncodingKey::from_ed_der(&der.concat())
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri) -> Result<String, StatusCode> {
    shared.requests.lock().unwrap().push(uri.path().to_owned());
    let mut condition = shared.condition.subscribe();
    if *condition.wait_for(|it| *it != Condition::Hanging).await.unwrap() == Condition::Failing {
        return Err(StatusCode::BAD_GATEWAY);
    }
    let documents = shared.documents.lock().unwrap();
    let document = documents.get(uri.path()).filter(|document| !document.is_null());
    document.map(Value::to_string).ok_or(StatusCode::NOT_FOUND)
}
