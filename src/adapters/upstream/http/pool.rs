//! The one HTTP client that all upstreams share.

use std::{error::Error, time::Duration};

use reqwest::{Client, redirect, retry};
use tokio::sync::OnceCell;

use crate::adapters::upstream::transport::Failure;

const CONNECT_WAIT: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Pool(OnceCell<Client>);

impl Pool {
    /// Built on first use and off the runtime's threads, as it reads the system's certificates.
    pub async fn client(&self) -> Result<Client, Failure> {
        let building = || async {
            let built = tokio::task::spawn_blocking(build).await;
            built.map_err(|fault| Failure::Unreachable(fault.to_string()))?.map_err(failure)
        };
        self.0.get_or_try_init(building).await.cloned()
    }
}

/// A redirect would carry the credential elsewhere, and a retry could repeat a write.
fn build() -> reqwest::Result<Client> {
    Client::builder()
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .connect_timeout(CONNECT_WAIT)
        .build()
}

/// Names the root cause, and never the URL.
pub fn failure(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    let cause = chain.last().map(ToString::to_string).unwrap_or_default();
    if error.is_connect() || error.is_builder() {
        Failure::Unreachable(cause)
    } else {
        Failure::Unanswered(format!("broke the connection ({cause})"))
    }
}
