use std::{process::ExitStatus, thread};

use regex::Regex;
use reqwest::Method;

use super::{Agent, Install, Request, Signal, eventually, process::Process, request::Endpoint};

/// One running `doorward serve`. Dropping it kills it.
pub struct Server {
    process: Process,
    endpoint: Endpoint,
    /// An agent with no credential, from which the others are made.
    stranger: Agent,
}

impl Server {
    pub(super) async fn listening(mut process: Process) -> Self {
        let line = process.announcement("Listening on ").await;
        // In a JSON log, other fields follow.
        let endpoint = Endpoint::new(line.split('"').next().unwrap().to_owned());
        Self { process, stranger: Agent::new(endpoint.clone()), endpoint }
    }

    /// Such as `http://127.0.0.1:49152`.
    pub fn url(&self) -> &str {
        self.endpoint.url()
    }

    pub fn agent(&self, credential: &str) -> Agent {
        self.stranger.with_header("authorization", &format!("Bearer {credential}"))
    }

    pub fn stranger(&self) -> Agent {
        self.stranger.clone()
    }

    /// A request with no credential.
    pub fn get(&self, path: &str) -> Request {
        self.endpoint.request(Method::GET, path)
    }

    /// The page at `telemetry.metrics_listen`.
    pub async fn metrics(&self) -> String {
        let url = Regex::new(r"http://[\d.:]+/metrics").unwrap();
        let url = url.find(&self.stderr()).unwrap().as_str().to_owned();
        self.get("/").path(&url).await.text
    }

    pub fn stdout(&self) -> String {
        self.process.stdout()
    }

    pub fn stderr(&self) -> String {
        self.process.stderr()
    }

    pub fn signal(&mut self, signal: Signal) {
        self.process.signal(signal);
    }

    /// Replaces the config and sends SIGHUP. Returns whether the server took it.
    pub async fn reload(&mut self, install: &Install, config: &str) -> bool {
        let before = self.stderr().len();
        install.configure(config);
        self.signal(Signal::SIGHUP);
        let says = |text| self.stderr().split_off(before).contains(text);
        let has_answered = async || says("config reloaded") || says("config not reloaded");
        eventually("the server has read its config", has_answered).await;
        says("config reloaded")
    }

    /// Sends the signal and waits for the server to exit.
    pub async fn stop(mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.process.exit().await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        assert!(
            thread::panicking() || !self.stderr().contains("panicked at"),
            "the server panicked"
        );
    }
}
