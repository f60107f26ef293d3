use std::{collections::HashMap, path::Path};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::Value;

use crate::layers::add;
use crate::transformer::Transformer;
use crate::weights::settings;

/// Makes vectors of texts. Their direction is what counts, and their length means nothing.
pub struct SentenceEncoder {
    transformer: Transformer,
    pools_first_token: bool,
    query_prompt: String,
    passage_prompt: String,
}

impl SentenceEncoder {
    pub fn load(folder: &Path) -> Result<Self> {
        let read = |name| settings::<HashMap<String, Value>>(folder, name);
        let modules: Vec<Value> = settings(folder, "modules.json")?;
        for module in modules.iter().filter_map(|it| it.get("type")?.as_str()?.rsplit('.').next()) {
            ensure!(
                ["Transformer", "Pooling", "Normalize"].contains(&module),
                "it has a module `{module}`, which does not run here"
            );
        }
        let modes =
            read("1_Pooling/config.json")?.into_iter().filter_map(|(key, value)| match value {
                Value::Bool(true) => key.strip_prefix("pooling_mode_").map(str::to_owned),
                Value::String(mode) if key == "pooling_mode" => Some(mode),
                _ => None,
            });
        let pooling = Vec::from_iter(modes).join(" and ");
        let pools_first_token = matches!(pooling.as_str(), "cls" | "cls_token");
        ensure!(
            pools_first_token || matches!(pooling.as_str(), "" | "mean" | "mean_tokens"),
            "its pooling, {pooling}, does not run here"
        );

        let prompts =
            read("config_sentence_transformers.json")?.remove("prompts").unwrap_or_default();
        let prompt = |names: &[&str]| {
            names.iter().find_map(|name| prompts.get(name)?.as_str()).unwrap_or_default().to_owned()
        };
        let max_tokens =
            read("sentence_bert_config.json")?.get("max_seq_length").and_then(Value::as_u64);
        let (transformer, ()) =
            Transformer::load(folder, max_tokens.map_or(usize::MAX, |it| it as usize), |_, _| {
                Ok(())
            })?;
        Ok(Self {
            transformer,
            pools_first_token,
            query_prompt: prompt(&["query"]),
            passage_prompt: prompt(&["document", "passage"]),
        })
    }

    pub fn query(&self, text: &str) -> Result<Vec<f32>> {
        self.vector(&self.query_prompt, text)
    }

    pub fn passages(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        texts
            .par_iter()
            .with_max_len(1)
            .map(|text| self.vector(&self.passage_prompt, text))
            .collect()
    }

    fn vector(&self, prompt: &str, text: &str) -> Result<Vec<f32>> {
        let states = self.transformer.states([prompt, text.trim()].concat())?;
        let mut sum = vec![0.0; self.transformer.width];
        let pooled = if self.pools_first_token { 1 } else { usize::MAX };
        states.chunks_exact(sum.len()).take(pooled).for_each(|state| add(&mut sum, state));
        Ok(sum)
    }
}
