//! The few calls of Gitea's API that the store makes. Gitea's own error messages quote the paths of
//! notes, so they are never read.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use futures_util::future::try_join_all;
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::ExposeSecret;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::json;

use super::repository::GiteaRepository;
use crate::adapters::support::{HttpClientPool, root_cause, was_never_sent};
use crate::domain::primitives::{NotePath, Time};
use crate::ports::Unavailable;

const READ_WAIT: Duration = Duration::from_secs(15);
const COMMIT_WAIT: Duration = Duration::from_secs(30);

pub struct GiteaApi {
    repository: GiteaRepository,
    pool: HttpClientPool,
    /// Forgejo, and Gitea before 1.24, give one file a request.
    lacks_batches: AtomicBool,
}

#[derive(Debug, thiserror::Error)]
pub enum GiteaError {
    #[error("Gitea cannot be reached: {0}")]
    Unreachable(String),
    #[error("Gitea's answer was lost: {0}")]
    Lost(String),
    #[error("Gitea answered HTTP {0}{advice}", advice = advice(*.0))]
    Status(StatusCode),
    #[error("the repository has no such branch; create it, or correct `brain.branch`")]
    NoBranch,
}

#[derive(Deserialize)]
pub struct GiteaTreeEntry {
    pub path: String,
    pub mode: String,
    pub sha: String,
    #[serde(default)]
    pub size: usize,
}

#[derive(Deserialize)]
pub struct GiteaFile {
    pub sha: String,
    /// In Base64. Gitea leaves it out past its own limit on a file's size.
    pub content: Option<String>,
    #[serde(alias = "last_commit_when")]
    pub last_committer_date: Option<Time>,
}

#[derive(Deserialize)]
struct GitReference {
    r#ref: String,
    object: GitObject,
}

#[derive(Deserialize)]
struct GitObject {
    sha: String,
}

impl GiteaApi {
    pub fn new(repository: GiteaRepository) -> Self {
        Self { repository, pool: HttpClientPool::default(), lacks_batches: false.into() }
    }

    pub fn name(&self) -> &str {
        &self.repository.name.0
    }

    pub fn branch(&self) -> &str {
        &self.repository.branch.0
    }

    /// The branch's commit, or `None` while the repository is empty.
    pub async fn head(&self) -> Result<Option<String>, GiteaError> {
        let name = format!("refs/heads/{}", self.branch());
        let own = |listed: Vec<GitReference>| listed.into_iter().find(|found| found.r#ref == name);
        if let Some(found) = own(self.references(&name).await?) {
            return Ok(Some(found.object.sha));
        }
        // The repository's own `empty` lags behind its first push.
        let branches = self.references("refs/heads").await?;
        if branches.is_empty() {
            // A missing repository lists none either.
            return answer(self.request(Method::GET, "").await?).await.map(|IgnoredAny| None);
        }
        own(branches).map(|found| Some(found.object.sha)).ok_or(GiteaError::NoBranch)
    }

    /// The entries of a tree or commit, and if `recursive`, of every tree below it.
    pub async fn tree(&self, id: &str, recursive: bool) -> Result<Vec<GiteaTreeEntry>, GiteaError> {
        #[derive(Deserialize)]
        struct Page {
            tree: Option<Vec<GiteaTreeEntry>>,
            total_count: usize,
        }
        let mut entries = Vec::new();
        for page in 1.. {
            let path = format!("git/trees/{id}");
            let query = format!("recursive={recursive}&page={page}");
            let request = self.request_with(Method::GET, &path, Some(&query)).await?;
            let Page { tree, total_count } = answer(request).await?;
            let before = entries.len();
            entries.extend(tree.into_iter().flatten());
            if entries.len() >= total_count {
                break;
            }
            if entries.len() == before {
                return Err(GiteaError::Lost("a page of a tree is missing".to_owned()));
            }
        }
        Ok(entries)
    }

    pub async fn files(
        &self,
        commit: &str,
        paths: &[&NotePath],
    ) -> Result<Vec<Option<GiteaFile>>, GiteaError> {
        let query = format!("ref={commit}");
        if !self.lacks_batches.load(Relaxed) {
            let request = self.request_with(Method::POST, "file-contents", Some(&query)).await?;
            match answer(request.json(&json!({ "files": paths }))).await {
                Err(GiteaError::Status(StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED)) => {
                }
                files => return files,
            }
        }
        let mut requests = Vec::new();
        for path in paths {
            let path = format!("contents/{}", path.as_str());
            requests.push(answer(self.request_with(Method::GET, &path, Some(&query)).await?));
        }
        let files = try_join_all(requests).await?;
        self.lacks_batches.store(true, Relaxed);
        Ok(files)
    }

    /// Makes one commit of all the files, or none.
    pub async fn commit(&self, commit: &impl Serialize) -> Result<(), GiteaError> {
        let request = self.request(Method::POST, "contents").await?;
        match request.json(commit).timeout(COMMIT_WAIT).send().await?.status() {
            StatusCode::CREATED => Ok(()),
            other => Err(GiteaError::Status(other)),
        }
    }

    async fn references(&self, prefix: &str) -> Result<Vec<GitReference>, GiteaError> {
        match answer(self.request(Method::GET, &format!("git/{prefix}")).await?).await {
            Err(GiteaError::Status(StatusCode::NOT_FOUND)) => Ok(Vec::new()),
            listed => listed,
        }
    }

    async fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, GiteaError> {
        self.request_with(method, path, None).await
    }

    async fn request_with(
        &self,
        method: Method,
        path: &str,
        query: Option<&str>,
    ) -> Result<RequestBuilder, GiteaError> {
        let GiteaRepository { url, name, token, .. } = &self.repository;
        let mut url = url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            let path = format!("api/v1/repos/{}/{path}", name.0);
            segments.pop_if_empty().extend(path.split_terminator('/'));
        }
        url.set_query(query);
        let client = self.pool.client().await.map_err(|cause| GiteaError::Unreachable(cause.0))?;
        Ok(client.request(method, url).bearer_auth(token.expose_secret()).timeout(READ_WAIT))
    }
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, GiteaError> {
    let response = request.send().await?;
    if !response.status().is_success() {
        return Err(GiteaError::Status(response.status()));
    }
    serde_json::from_slice(&response.bytes().await?).map_err(|_| {
        GiteaError::Lost("it is not what Gitea's API sends; check `brain.url`".to_owned())
    })
}

fn advice(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED => ": `brain.token` is wrong or was revoked",
        StatusCode::FORBIDDEN => {
            ": `brain.token` needs the scope write:repository, and its user the right to push to \
             the branch"
        }
        StatusCode::NOT_FOUND => {
            ": check `brain.url` and `brain.repo`, and that the token's user can see the repository"
        }
        StatusCode::PAYLOAD_TOO_LARGE => ": raise the limit on requests of the proxy before Gitea",
        StatusCode::LOCKED => ": the repository is archived",
        _ if status.is_redirection() => {
            ": redirects are not followed; update `brain.url` or `brain.repo`"
        }
        _ => "",
    }
}

impl From<reqwest::Error> for GiteaError {
    fn from(error: reqwest::Error) -> Self {
        let kind = if was_never_sent(&error) { Self::Unreachable } else { Self::Lost };
        kind(root_cause(error))
    }
}

impl From<GiteaError> for Unavailable {
    fn from(fault: GiteaError) -> Self {
        Self::new(fault)
    }
}
