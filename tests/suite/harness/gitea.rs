use std::env;

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::{
    io::copy_bidirectional,
    net::{TcpSocket, TcpStream},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use super::port::bind;

/// A new, empty repository on a real Gitea. Servers reach it over a line that a test can cut.
pub struct GiteaRepository {
    pub token: String,
    url: String,
    name: String,
    line: Option<AbortOnDropHandle<()>>,
    /// Keeps the port from other tests while the line is cut.
    port: TcpSocket,
}

impl GiteaRepository {
    pub async fn new() -> Self {
        let variable = |name| env::var(name).expect("scripts/services starts Gitea");
        let mut repository = Self {
            token: variable("TEST_GITEA_TOKEN"),
            url: variable("TEST_GITEA_URL"),
            name: uuid::Uuid::new_v4().to_string(),
            line: None,
            port: bind(([127, 0, 0, 1], 0).into()),
        };
        let wanted = json!({"name": repository.name, "private": true});
        send(repository.request(Method::POST, "user/repos").json(&wanted)).await;
        repository.resume();
        repository
    }

    /// The `[brain]` table. It takes the token from the variable `GITEA_TOKEN`.
    pub fn config(&self) -> String {
        format!(
            "[brain]\nstore = 'gitea'\nurl = 'http://{}'\nrepo = 'owner/{}'\n\
             token = {{ env = 'GITEA_TOKEN' }}\n",
            self.port.local_addr().unwrap(),
            self.name
        )
    }

    pub async fn cut(&mut self) {
        let line = self.line.take().unwrap();
        line.abort();
        line.await.unwrap_err();
    }

    pub fn resume(&mut self) {
        let listener = bind(self.port.local_addr().unwrap()).listen(1024).unwrap();
        let gitea = self.url.trim_start_matches("http://").to_owned();
        self.line = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut near, _)) = listener.accept().await {
                let mut far = TcpStream::connect(&gitea).await.unwrap();
                connections.spawn(async move { copy_bidirectional(&mut near, &mut far).await });
            }
        })));
    }

    /// Creates or replaces a file, as its owner would.
    pub async fn write(&self, path: &str, text: &str) {
        let file = json!({"operation": "upload", "path": path, "content": STANDARD.encode(text)});
        let commit = json!({"branch": "main", "files": [file]});
        send(self.own(Method::POST, "contents").json(&commit)).await;
    }

    pub async fn read(&self, path: &str) -> String {
        send(self.own(Method::GET, &format!("raw/{path}"))).await
    }

    /// The author of each commit, newest first.
    pub async fn authors(&self) -> Vec<String> {
        let commits = send(self.own(Method::GET, "commits?limit=50&stat=false")).await;
        let commits: Vec<Value> = serde_json::from_str(&commits).unwrap();
        commits.iter().map(|it| it["commit"]["author"]["name"].as_str().unwrap().into()).collect()
    }

    fn own(&self, method: Method, path: &str) -> RequestBuilder {
        self.request(method, &format!("repos/owner/{}/{path}", self.name))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        Client::new()
            .request(method, format!("{}/api/v1/{path}", self.url))
            .bearer_auth(&self.token)
    }
}

async fn send(request: RequestBuilder) -> String {
    request.send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
}
