use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::layers::Linear;
use crate::transformer::Transformer;

/// Reads a query together with a passage, and says how well the one answers the other.
pub struct CrossEncoder {
    transformer: Transformer,
    pooler: Linear,
    classifier: Linear,
}

impl CrossEncoder {
    pub fn load(folder: &Path) -> Result<Self> {
        let (transformer, (pooler, classifier)) =
            Transformer::load(folder, usize::MAX, |weights, width| {
                let head = |pooler, classifier| -> Result<_> {
                    Ok((
                        Linear::load(weights, pooler, width, width)?,
                        Linear::load(weights, classifier, width, 1)?,
                    ))
                };
                let head = head("classifier.dense", "classifier.out_proj")
                    .or_else(|_| head("pooler.dense", "classifier"));
                head.context("it is no cross-encoder with one score")
            })?;
        Ok(Self { transformer, pooler, classifier })
    }

    /// A higher score is a better answer.
    pub fn scores(&self, query: &str, passages: &[String]) -> Result<Vec<f32>> {
        let score = |passage: &String| {
            let mut states = self.transformer.states((query, passage.as_str()))?;
            states.truncate(self.transformer.width);
            let pooled = Vec::from_iter(self.pooler.apply(&states)?.into_iter().map(f32::tanh));
            Ok(self.classifier.apply(&pooled)?.iter().sum())
        };
        passages.par_iter().with_max_len(1).map(score).collect()
    }
}
