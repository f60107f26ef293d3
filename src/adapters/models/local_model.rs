//! A model that runs in this process. Nothing is loaded, and no thread started, before it is prepared.

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use rayon::{ThreadPool, ThreadPoolBuilder};
use text_encoder::{CrossEncoder, SentenceEncoder};
use tokio::sync::{Mutex, watch};

use super::model_source::ModelSource;
use crate::domain::notes::search::Vector;
use crate::ports::notes::{Embedder, Reranker};
use crate::ports::{Result, Unavailable};
use crate::runtime::lower_priority;

pub type LocalEmbedder = LocalModel<SentenceEncoder>;
pub type LocalReranker = LocalModel<CrossEncoder>;

pub struct LocalModel<T> {
    source: ModelSource,
    loading: Mutex<()>,
    /// `None` until the first attempt to load it has ended.
    loaded: watch::Sender<Option<Result<Arc<LoadedModel<T>>>>>,
}

struct LoadedModel<T> {
    model: T,
    /// Apart from rayon's own threads, so that no query waits behind a vault.
    background: ThreadPool,
}

impl<T: Send + Sync + 'static> LocalModel<T> {
    pub fn new(source: ModelSource) -> Self {
        Self { source, loading: Mutex::new(()), loaded: watch::Sender::new(None) }
    }

    async fn load(&self, load: fn(&Path) -> anyhow::Result<T>) -> Result<()> {
        let _alone = self.loading.lock().await;
        if matches!(*self.loaded.borrow(), Some(Ok(_))) {
            return Ok(());
        }
        let loading = async {
            self.source.ensure_present().await?;
            let folder = self.source.folder.clone();
            let model = tokio::task::spawn_blocking(move || load(&folder)).await??;
            let background =
                ThreadPoolBuilder::new().start_handler(|_| lower_priority()).build()?;
            anyhow::Ok(Arc::new(LoadedModel { model, background }))
        };
        let loaded = loading.await.map_err(|cause| self.fault(&cause));
        self.loaded.send_replace(Some(loaded.clone()));
        loaded.map(drop)
    }

    async fn run<R: Send + 'static>(
        &self,
        work: impl FnOnce(&LoadedModel<T>) -> anyhow::Result<R> + Send + 'static,
    ) -> Result<R> {
        let loaded =
            self.loaded.subscribe().wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        let loaded = loaded.ok_or_else(|| Unavailable::new("the model is not loaded"))??;
        // A panic's message may quote a text.
        let done = tokio::task::spawn_blocking(move || work(&loaded)).await;
        done.unwrap_or_else(|_| Err(anyhow::anyhow!("it failed on a text")))
            .map_err(|cause| self.fault(&cause))
    }

    fn fault(&self, cause: &anyhow::Error) -> Unavailable {
        Unavailable(format!("the model `{}` cannot be used: {cause:#}", self.source.name))
    }
}

#[async_trait]
impl Embedder for LocalEmbedder {
    async fn prepare(&self) -> Result<()> {
        self.load(SentenceEncoder::load).await
    }

    async fn embed_query(&self, query: &str) -> Result<Vector> {
        let query = query.to_owned();
        Ok(Vector::new(&self.run(move |it| it.model.query(&query)).await?))
    }

    async fn embed_passages(&self, passages: Vec<String>) -> Result<Vec<Option<Vector>>> {
        let vectors =
            self.run(move |it| it.background.install(|| it.model.passages(&passages))).await?;
        Ok(vectors.iter().map(|it| Some(Vector::new(it))).collect())
    }
}

#[async_trait]
impl Reranker for LocalReranker {
    async fn prepare(&self) -> Result<()> {
        self.load(CrossEncoder::load).await
    }

    async fn scores(&self, query: &str, passages: Vec<String>) -> Result<Vec<f32>> {
        let query = query.to_owned();
        self.run(move |it| it.model.scores(&query, &passages)).await
    }
}
