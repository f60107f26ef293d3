//! Models that go by a text's letters, and their vectors in memory.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use async_trait::async_trait;
use parking_lot::Mutex;

use crate::domain::notes::search::{PassageDigest, Vector};
use crate::ports::notes::{Embedder, Reranker, VectorStore};
use crate::ports::{Result, Unavailable};

#[derive(Default)]
pub struct FakeModels {
    /// It still embeds queries.
    pub fails_on_passages: AtomicBool,
    vectors: Mutex<HashMap<PassageDigest, Vector>>,
}

fn letters(text: &str) -> Vector {
    Vector::new(&Vec::from_iter(('a'..='z').map(|letter| text.matches(letter).count() as f32)))
}

#[async_trait]
impl Embedder for FakeModels {
    async fn embed_query(&self, query: &str) -> Result<Vector> {
        Ok(letters(query))
    }

    async fn embed_passages(&self, passages: Vec<String>) -> Result<Vec<Option<Vector>>> {
        match self.fails_on_passages.load(Relaxed) {
            true => Err(Unavailable::new("down")),
            false => Ok(passages.iter().map(|it| Some(letters(it))).collect()),
        }
    }
}

#[async_trait]
impl Reranker for FakeModels {
    async fn prepare(&self) -> Result<()> {
        Ok(())
    }

    async fn scores(&self, _: &str, passages: Vec<String>) -> Result<Vec<f32>> {
        Ok(passages.iter().map(|it| it.len() as f32).collect())
    }
}

#[async_trait]
impl VectorStore for FakeModels {
    async fn get(&self, passages: &[PassageDigest]) -> Result<HashMap<PassageDigest, Vector>> {
        Ok(passages
            .iter()
            .filter_map(|it| Some((*it, self.vectors.lock().get(it)?.clone())))
            .collect())
    }

    async fn put(&self, vectors: &[(PassageDigest, Vector)]) -> Result<()> {
        self.vectors.lock().extend(vectors.iter().cloned());
        Ok(())
    }

    async fn keep_only(&self, passages: &HashSet<PassageDigest>) -> Result<()> {
        self.vectors.lock().retain(|digest, _| passages.contains(digest));
        Ok(())
    }
}
