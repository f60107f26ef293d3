//! Posting to a sink, and what its status means.

use std::{sync::Arc, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{
    RequestBuilder, StatusCode,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
};
use url::Url;

use super::{environment::SinkEnvironment, settings::SinkSettings};
use crate::adapters::support::{HttpClientPool, root_cause};
use crate::domain::primitives::Invalid;
use crate::ports::Unavailable;
use crate::ports::external::DeliveryError;

const ANSWER_WAIT: Duration = Duration::from_secs(15);
const ENOUGH_OF_A_BODY: usize = 4096;

pub struct SinkEndpoint {
    pool: Arc<HttpClientPool>,
    pub url: Url,
    pub headers: HeaderMap,
}

pub struct SinkResponse {
    pub status: StatusCode,
    /// Only to be searched: it may quote a credential.
    body: Vec<u8>,
}

impl SinkEndpoint {
    /// Reads `url`, and either `token` or `username` and `password`.
    pub fn new(settings: &SinkSettings, environment: &SinkEnvironment) -> Result<Self, Invalid> {
        let mut headers = HeaderMap::new();
        match ["token", "username", "password"].map(|key| settings.optional(key)) {
            [None, None, None] => None,
            [Some(token), None, None] => {
                headers.insert(AUTHORIZATION, header("token", &format!("Bearer {token}"))?)
            }
            [None, Some(username), Some(password)] => {
                let pair = BASE64_STANDARD.encode(format!("{username}:{password}"));
                headers.insert(AUTHORIZATION, header("password", &format!("Basic {pair}"))?)
            }
            _ => return Err(Invalid::new("write either `token`, or `username` and `password`")),
        };
        Ok(Self { pool: environment.shared.pool.clone(), url: settings.url()?, headers })
    }

    pub async fn post(
        &self,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<SinkResponse, Unavailable> {
        let client = self.pool.client().await?;
        let request = fill(client.post(self.url.clone()).headers(self.headers.clone()));
        let mut response = request.timeout(ANSWER_WAIT).send().await.map_err(unanswered)?;
        let mut body = Vec::new();
        while body.len() < ENOUGH_OF_A_BODY
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk);
        }
        Ok(SinkResponse { status: response.status(), body })
    }
}

impl SinkResponse {
    pub fn mentions(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.body).contains(text)
    }

    pub fn fault(&self) -> Unavailable {
        let advice = match self.status.as_u16() {
            300..=399 => "; redirects are not followed, so set `url` to the final address",
            401 | 403 => "; check its credential",
            404 | 405 => "; check `url`",
            _ => "",
        };
        Unavailable(format!("it answered {}{advice}", self.status.as_u16()))
    }

    /// Only these statuses blame the content. Any other may pass, or be corrected in the config.
    pub fn undelivered(&self) -> DeliveryError {
        match self.status.as_u16() {
            400 | 413 | 422 => DeliveryError::Never(self.fault()),
            _ => DeliveryError::Later(self.fault()),
        }
    }
}

pub fn header(key: &str, value: &str) -> Result<HeaderValue, Invalid> {
    let mut value = HeaderValue::try_from(value)
        .map_err(|_| Invalid(format!("`{key}` must be one line, with no control characters")))?;
    value.set_sensitive(true);
    Ok(value)
}

fn unanswered(error: reqwest::Error) -> Unavailable {
    Unavailable(format!("it did not answer: {}", root_cause(error)))
}
