//! Builds a tenant's models. Nothing is loaded here.

use std::sync::Arc;

use super::backends::Backends;
use super::reloadable_components::ReloadableComponents;
use crate::adapters::models::{EmbeddingsEndpoint, LocalEmbedder, LocalReranker};
use crate::app::config::{EmbedderConfig, SearchConfig};
use crate::app::notes::EmbeddingBackends;
use crate::domain::access::Classification;
use crate::domain::primitives::{Digest, TenantName};
use crate::ports::notes::{Embedder, Reranker};

impl ReloadableComponents {
    pub(super) fn embedding(
        &mut self,
        earlier: &Self,
        backends: &Backends,
        tenant: &TenantName,
        config: &SearchConfig,
    ) -> anyhow::Result<Option<EmbeddingBackends>> {
        let (embedder, clearance, model): (Arc<dyn Embedder>, _, _) = match config.embedder.clone()
        {
            None => return Ok(None),
            Some(EmbedderConfig::Local(source)) => {
                let embedder = self.embedders.keep_or_make(&earlier.embedders, &source, || {
                    Ok(Arc::new(LocalEmbedder::new(source.clone())))
                })?;
                (embedder, Classification::Confidential, source.name)
            }
            Some(EmbedderConfig::Endpoint { url, model, token, clearance }) => {
                let name = format!("endpoint {model}");
                (
                    Arc::new(EmbeddingsEndpoint {
                        url,
                        model,
                        token,
                        pool: backends.issuer_pool.clone(),
                    }),
                    clearance,
                    name,
                )
            }
        };
        Ok(Some(EmbeddingBackends {
            embedder,
            clearance,
            vectors: backends.database.vector_store(tenant, Digest::of(model)),
        }))
    }

    pub(super) fn reranker(
        &mut self,
        earlier: &Self,
        config: &SearchConfig,
    ) -> anyhow::Result<Option<Arc<dyn Reranker>>> {
        let Some(source) = &config.reranker else { return Ok(None) };
        self.rerankers
            .keep_or_make(&earlier.rerankers, source, || {
                Ok(Arc::new(LocalReranker::new(source.clone())))
            })
            .map(Some)
    }
}
