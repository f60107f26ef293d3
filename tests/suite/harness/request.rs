use std::{pin::Pin, time::Duration};

use reqwest::{
    Client, Method,
    header::{HeaderMap, HeaderName},
    redirect::Policy,
};
use serde_json::Value;

use super::wait::DEADLINE;

/// A server's address, and the connections to it.
#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    url: String,
}

impl Endpoint {
    pub fn new(url: String) -> Self {
        // Loading the system's certificates is slow, and plain HTTP needs none.
        let client = Client::builder().tls_certs_only([]).no_proxy();
        // A server closes a connection that is idle for 30 s, and a request sent just then is lost.
        let client = client.pool_idle_timeout(Duration::from_secs(10));
        Self { client: client.redirect(Policy::none()).timeout(DEADLINE).build().unwrap(), url }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn request(&self, method: Method, path: &str) -> Request {
        let url = format!("{}{path}", self.url).parse().unwrap();
        Request { client: self.client.clone(), inner: reqwest::Request::new(method, url) }
    }
}

/// An HTTP request that a test may still bend. Awaiting it sends it.
#[must_use]
pub struct Request {
    client: Client,
    inner: reqwest::Request,
}

impl Request {
    pub fn method(mut self, method: &str) -> Self {
        *self.inner.method_mut() = method.parse().unwrap();
        self
    }

    pub fn path(mut self, path: &str) -> Self {
        *self.inner.url_mut() = self.inner.url().join(path).unwrap();
        self
    }

    /// Replaces any earlier value.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.inner
            .headers_mut()
            .insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        self
    }

    pub fn without_header(mut self, name: &str) -> Self {
        self.inner.headers_mut().remove(name);
        self
    }

    pub fn body(mut self, body: impl Into<reqwest::Body>) -> Self {
        *self.inner.body_mut() = Some(body.into());
        self
    }

    /// For when the server may be gone.
    pub async fn attempt(self) -> reqwest::Result<Response> {
        let response = self.client.execute(self.inner).await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Response { status, headers, text: response.text().await? })
    }
}

impl IntoFuture for Request {
    type Output = Response;
    type IntoFuture = Pin<Box<dyn Future<Output = Response> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.attempt().await.unwrap() })
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub text: String,
    pub(super) headers: HeaderMap,
}

impl Response {
    /// Empty if the header is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The `name=value` that it sets.
    #[track_caller]
    pub fn cookie(&self, name: &str) -> String {
        let mut set = self.headers.get_all("set-cookie").iter().map(|it| it.to_str().unwrap());
        let found = set.find(|it| it.contains(name)).unwrap_or_else(|| panic!("{self:?}"));
        found.split(';').next().unwrap().to_owned()
    }

    /// The body, or an event stream's last message. Null if that is not JSON.
    pub fn json(&self) -> Value {
        let message = if self.header("content-type").starts_with("text/event-stream") {
            self.text.lines().rev().find_map(|line| line.strip_prefix("data:")).unwrap_or_default()
        } else {
            &self.text
        };
        serde_json::from_str(message).unwrap_or_default()
    }

    /// The HTTP status and the code of a JSON-RPC error.
    #[track_caller]
    pub fn rpc_error(&self) -> (u16, i64) {
        let code = self.json()["error"]["code"].as_i64();
        (self.status, code.unwrap_or_else(|| panic!("not a JSON-RPC error: {self:?}")))
    }

    #[track_caller]
    pub fn rpc_result(&self) -> Value {
        let result = self.json()["result"].take();
        assert!(self.status == 200 && result.is_object(), "not a JSON-RPC result: {self:?}");
        result
    }
}
