//! An endpoint in the style of OpenAI's `/v1/embeddings`, as Ollama and llama.cpp have.

use std::{slice, sync::Arc, time::Duration};

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::adapters::support::{HttpClientPool, root_cause};
use crate::domain::notes::search::Vector;
use crate::ports::notes::Embedder;
use crate::ports::{Result, Unavailable};

const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: usize = 16 << 20;
/// If a text this short is turned down, its length is not the cause.
const SHORTEST_CUT: usize = 64;

pub struct EmbeddingsEndpoint {
    /// With `/embeddings` at its end.
    pub url: Url,
    pub model: String,
    pub token: Option<SecretString>,
    pub pool: Arc<HttpClientPool>,
}

#[derive(Deserialize)]
struct EmbeddingsReply {
    data: Vec<IndexedEmbedding>,
}

#[derive(Deserialize)]
struct IndexedEmbedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl EmbeddingsEndpoint {
    /// The inner error is for an answer that servers give to a text that is too long.
    async fn request(&self, texts: &[String]) -> Result<Result<Vec<Vector>>> {
        let broken = |cause| fault(format!("cannot be reached: {}", root_cause(cause)));
        let mut request = self.pool.client().await?.post(self.url.clone()).timeout(TIMEOUT);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret());
        }
        let mut response = request
            .json(&json!({"model": self.model, "input": texts}))
            .send()
            .await
            .map_err(broken)?;
        let refusal = fault(format!("answered HTTP {}", response.status()));
        match response.status().as_u16() {
            200 => {}
            400 | 413 | 422 | 500 => return Ok(Err(refusal)),
            _ => return Err(refusal),
        }
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(broken)?.filter(|_| body.len() < MAX_REPLY_BYTES)
        {
            body.extend(chunk);
        }
        let mut all =
            serde_json::from_slice(&body).map_or(Vec::new(), |reply: EmbeddingsReply| reply.data);
        if all.len() != texts.len() || all.iter().any(|it| it.embedding.is_empty()) {
            return Err(fault("did not answer with one vector for each text".to_owned()));
        }
        all.sort_by_key(|it| it.index);
        Ok(Ok(all.iter().map(|it| Vector::new(&it.embedding)).collect()))
    }

    /// Not every server cuts a text to its model's limit, so that is done here.
    async fn embed_one(&self, mut text: String) -> Result<Result<Vector>> {
        loop {
            match self.request(slice::from_ref(&text)).await? {
                Err(_) if text.len() > SHORTEST_CUT => {
                    text.truncate(text.floor_char_boundary(text.len() / 2))
                }
                answer => return Ok(answer.map(|mut all| all.swap_remove(0))),
            }
        }
    }
}

fn fault(why: String) -> Unavailable {
    Unavailable(format!("the embeddings endpoint {why}"))
}

#[async_trait]
impl Embedder for EmbeddingsEndpoint {
    async fn embed_query(&self, query: &str) -> Result<Vector> {
        self.embed_one(query.to_owned()).await?
    }

    async fn embed_passages(&self, passages: Vec<String>) -> Result<Vec<Option<Vector>>> {
        if let Ok(vectors) = self.request(&passages).await? {
            return Ok(vectors.into_iter().map(Some).collect());
        }
        // If it takes this, the fault lies with a passage, which must hold up no other.
        self.embed_query("Doorward").await?;
        let mut vectors = Vec::new();
        for passage in passages {
            vectors.push(self.embed_one(passage).await?.ok());
        }
        Ok(vectors)
    }
}
