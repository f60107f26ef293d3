//! The HTTP client for requests that carry a credential and may change something.

use std::error::Error;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, redirect, retry};
use tokio::sync::OnceCell;

use crate::ports::Unavailable;

const CONNECT_WAIT: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct HttpClientPool(OnceCell<Client>);

impl HttpClientPool {
    /// Built on first use and off the runtime's threads, as it reads the system's certificates.
    pub async fn client(&self) -> Result<Client, Unavailable> {
        let building = || async {
            let built = tokio::task::spawn_blocking(|| client_builder().build()).await;
            built.map_err(Unavailable::new)?.map_err(|error| Unavailable(root_cause(error)))
        };
        self.0.get_or_try_init(building).await.cloned()
    }
}

/// A redirect would carry the credential elsewhere, and a retry could repeat a write.
pub(super) fn client_builder() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .connect_timeout(CONNECT_WAIT)
}

pub fn was_never_sent(error: &reqwest::Error) -> bool {
    error.is_connect() || error.is_builder()
}

/// It never names the URL.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
