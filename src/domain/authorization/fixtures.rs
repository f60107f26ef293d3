//! Values for unit tests in every layer.

use super::{
    Charter, Terms,
    client::{Client, Registration},
    family::Family,
    parameters::Parameters,
    request::{Rejection, Request},
    token::{Proof, RefreshToken},
};
use crate::domain::{
    connection::Connection,
    digest::Digest,
    fixtures::{json, now},
};

pub const CALLBACK: &str = "https://app.test/back";
/// The example of RFC 7636.
pub const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
pub const SOUND_QUERY: &str = "response_type=code&code_challenge_method=S256\
    &code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

pub fn charter() -> Charter {
    let terms = Terms { metadata_hosts: vec!["app.test".into()], ..Terms::default() };
    Charter { public_url: "https://brain.test".parse().unwrap(), terms }
}

/// One that registered itself.
pub fn client(id: &str, redirect: &str) -> Client {
    let metadata =
        json(&format!(r#"{{"client_name": "My App!", "redirect_uris": ["{redirect}"]}}"#));
    let registration = Registration::Dynamic { expires_at: None };
    Client::described(id.parse().unwrap(), &metadata, registration).unwrap()
}

pub fn request(client: Client, query: &str) -> Result<Request, Rejection> {
    Request::read(&Parameters::decode(query.as_bytes()), client, &charter())
}

pub fn family(connection: &Connection, code: &str) -> Family {
    let request = request(client("app", CALLBACK), SOUND_QUERY).unwrap();
    Family::found(&request, connection, Digest::of(code), now())
}

pub fn code(verifier: &str, redirect: &str) -> Proof {
    let redirect = Some(redirect.parse().unwrap());
    Proof::Code { code: Digest::default(), verifier: verifier.into(), redirect }
}

/// The one that a code is exchanged for.
pub fn refresh_token(seed: u8) -> RefreshToken {
    RefreshToken::first([seed; 16], [seed; 32])
}
