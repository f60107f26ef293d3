//! Posting to a sink, and what its status means.

use std::{error::Error, sync::Arc, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{
    RequestBuilder, StatusCode,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
    redirect,
};
use tokio::sync::OnceCell;
use url::Url;

use super::{Settings, Surroundings};
use crate::{
    domain::Invalid,
    ports::{Unavailable, sink::Undelivered},
};

const CONNECT_WAIT: Duration = Duration::from_secs(4);
const ANSWER_WAIT: Duration = Duration::from_secs(15);
const ENOUGH_OF_A_BODY: usize = 4096;

pub type Client = Arc<OnceCell<reqwest::Client>>;

pub struct Endpoint {
    client: Client,
    pub url: Url,
    pub headers: HeaderMap,
}

pub struct Answer {
    pub status: StatusCode,
    /// Only to be searched: it may quote a credential.
    body: Vec<u8>,
}

impl Endpoint {
    /// Reads `url`, and either `token` or `username` and `password`.
    pub fn new(settings: &Settings, surroundings: &Surroundings) -> Result<Self, Invalid> {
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
        Ok(Self { client: surroundings.shared.client.clone(), url: settings.url()?, headers })
    }

    pub async fn post(
        &self,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Answer, Unavailable> {
        let client = self.client.get_or_try_init(build_client).await?;
        let request = fill(client.post(self.url.clone()).headers(self.headers.clone()));
        let mut response = request.send().await.map_err(root_cause)?;
        let mut body = Vec::new();
        while body.len() < ENOUGH_OF_A_BODY
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk);
        }
        Ok(Answer { status: response.status(), body })
    }
}

impl Answer {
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

    /// Only these statuses blame the content. Any other may pass, or be mended in the config.
    pub fn undelivered(&self) -> Undelivered {
        match self.status.as_u16() {
            400 | 413 | 422 => Undelivered::Never(self.fault()),
            _ => Undelivered::Later(self.fault()),
        }
    }
}

pub fn header(key: &str, value: &str) -> Result<HeaderValue, Invalid> {
    let mut value = HeaderValue::try_from(value)
        .map_err(|_| Invalid(format!("`{key}` must be one line, with no control characters")))?;
    value.set_sensitive(true);
    Ok(value)
}

/// Off the runtime's threads, as it reads the system's certificates. A redirect would carry the
/// ledger elsewhere.
async fn build_client() -> Result<reqwest::Client, Unavailable> {
    let builder = reqwest::Client::builder()
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_WAIT)
        .timeout(ANSWER_WAIT);
    let built = tokio::task::spawn_blocking(|| builder.build()).await;
    built.map_err(Unavailable::new)?.map_err(root_cause)
}

fn root_cause(error: reqwest::Error) -> Unavailable {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    let cause = chain.last().map(ToString::to_string).unwrap_or_default();
    Unavailable(format!("it did not answer: {cause}"))
}
