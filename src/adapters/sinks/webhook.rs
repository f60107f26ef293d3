//! JSON Lines in a POST, signed as <https://www.standardwebhooks.com> says.

use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use hmac::{Hmac, Mac};
use reqwest::header::CONTENT_TYPE;
use sha2::Sha256;

use super::environment::SinkEnvironment;
use super::http::{SinkEndpoint, SinkResponse};
use super::settings::SinkSettings;
use crate::domain::primitives::{Digest, Invalid};
use crate::domain::sinks::{SinkLine, json_lines};
use crate::ports::Result;
use crate::ports::external::{Clock, DeliveryError, Sink};

const MIN_KEY_BYTES: usize = 16;

struct WebhookSink {
    endpoint: SinkEndpoint,
    key: Hmac<Sha256>,
    clock: Arc<dyn Clock>,
}

pub fn open(
    settings: &SinkSettings,
    environment: &SinkEnvironment,
) -> Result<Arc<dyn Sink>, Invalid> {
    let endpoint = SinkEndpoint::new(settings, environment)?;
    let key = signing_key(settings.required("secret")?).ok_or_else(|| {
        Invalid(format!(
            "`secret` must be `whsec_` and then {MIN_KEY_BYTES} or more bytes in base64, as from \
             `echo whsec_$(openssl rand -base64 32)`"
        ))
    })?;
    Ok(Arc::new(WebhookSink { endpoint, key, clock: environment.clock.clone() }))
}

fn signing_key(secret: &str) -> Option<Hmac<Sha256>> {
    let encoded = secret.trim().trim_start_matches("whsec_").trim_end_matches('=');
    let key = BASE64_STANDARD_NO_PAD.decode(encoded).ok()?;
    Hmac::new_from_slice(&key).ok().filter(|_| key.len() >= MIN_KEY_BYTES)
}

impl WebhookSink {
    async fn post(&self, body: Vec<u8>) -> Result<SinkResponse> {
        let id = format!("msg_{}", Digest::of(&body).short(16));
        let timestamp = self.clock.now().millis() / 1000;
        let signed = self.key.clone().chain_update(format!("{id}.{timestamp}."));
        let signature = BASE64_STANDARD.encode(signed.chain_update(&body).finalize().into_bytes());
        let answer = self.endpoint.post(|request| {
            request
                .header(CONTENT_TYPE, "application/x-ndjson")
                .header("webhook-id", id)
                .header("webhook-timestamp", timestamp)
                .header("webhook-signature", format!("v1,{signature}"))
                .body(body)
        });
        answer.await
    }
}

#[async_trait]
impl Sink for WebhookSink {
    async fn deliver(&self, lines: &[SinkLine]) -> Result<(), DeliveryError> {
        let answer = self.post(json_lines(lines)).await?;
        if answer.status.is_success() { Ok(()) } else { Err(answer.undelivered()) }
    }

    async fn probe(&self) -> Result<()> {
        let answer = self.post(Vec::new()).await?;
        if answer.status.is_success() { Ok(()) } else { Err(answer.fault()) }
    }
}
