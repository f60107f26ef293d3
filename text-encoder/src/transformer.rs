//! Text in, and a state for each of its tokens out.

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;
use safetensors::SafeTensors;
use serde::Deserialize;
use tokenizers::{EncodeOptions, Inputs, Override, Tokenizer, TruncationParams};

use crate::attention::SelfAttention;
use crate::layers::{LayerNorm, Linear, add};
use crate::weights::{Weights, settings};

#[derive(Default, Deserialize)]
#[serde(default)]
struct ModelConfig {
    model_type: String,
    hidden_act: String,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
    position_embedding_type: Option<String>,
}

pub struct Transformer {
    pub width: usize,
    tokenizer: Tokenizer,
    max_tokens: usize,
    words: Vec<f32>,
    positions: Vec<f32>,
    /// Empty if the model does not tell the two texts of a pair apart.
    segments: Vec<f32>,
    distance_biases: Vec<f32>,
    norm: LayerNorm,
    blocks: Vec<Block>,
}

struct Block {
    attention: SelfAttention,
    attention_norm: LayerNorm,
    expand: Linear,
    contract: Linear,
    norm: LayerNorm,
}

impl Transformer {
    /// `head` loads whatever follows it, given its width.
    pub fn load<T>(
        folder: &Path,
        max_tokens: usize,
        head: impl FnOnce(&Weights, usize) -> Result<T>,
    ) -> Result<(Self, T)> {
        let config: ModelConfig = settings(folder, "config.json")?;
        let (first_position, is_mpnet) = match config.model_type.as_str() {
            "bert" => (0, false),
            "roberta" | "xlm-roberta" => (2, false),
            "mpnet" => (2, true),
            "" => bail!("it has no config.json with a `model_type`"),
            other => bail!(
                "it is of the type `{other}`, and only bert, roberta, xlm-roberta and mpnet run here"
            ),
        };
        let is_usual = config.position_embedding_type.as_deref().is_none_or(|it| it == "absolute")
            && config.hidden_act == "gelu"
            && config.hidden_size.checked_rem(config.num_attention_heads) == Some(0);
        ensure!(is_usual, "its positions, activation or heads are not those of BERT");

        let tokenizer = tokenizers::from_file(folder.join("tokenizer.json"));
        let tokenizer =
            tokenizer.map_err(|cause| anyhow!("cannot read its tokenizer.json: {cause}"))?;
        let unreadable = "cannot read its model.safetensors";
        let bytes = fs::read(folder.join("model.safetensors")).context(unreadable)?;
        let weights = Weights(SafeTensors::deserialize(&bytes).context(unreadable)?);
        let width = config.hidden_size;
        let table = |name| weights.get(&format!("embeddings.{name}_embeddings.weight"), width);
        let transformer = Self {
            width,
            tokenizer,
            max_tokens: max_tokens
                .min(config.max_position_embeddings.saturating_sub(first_position)),
            words: table("word")?,
            positions: table("position")?.into_iter().skip(first_position * width).collect(),
            segments: if is_mpnet { Vec::new() } else { table("token_type")? },
            distance_biases: match is_mpnet {
                true => weights
                    .get("encoder.relative_attention_bias.weight", config.num_attention_heads)?,
                false => Vec::new(),
            },
            norm: LayerNorm::load(&weights, "embeddings", width, config.layer_norm_eps)?,
            blocks: (0..config.num_hidden_layers)
                .map(|at| Block::load(&weights, at, &config, is_mpnet))
                .collect::<Result<_>>()?,
        };
        Ok((transformer, head(&weights, width)?))
    }

    /// Of a text or a pair of texts, cut to the model's limit.
    pub fn states(&self, text: impl Into<Inputs>) -> Result<Vec<f32>> {
        let mut options = EncodeOptions::default();
        options.padding = Override::Off;
        options.truncation = TruncationParams::new(self.max_tokens).into();
        // The tokenizer's error might quote the text.
        let encoded =
            self.tokenizer.encode(text, &options).wait().ok().and_then(|mut all| all.pop());
        let encoded = encoded.context("a text could not be split into tokens")?;
        let mut states = Vec::with_capacity(encoded.ids().len() * self.width);
        for (at, id) in encoded.ids().iter().enumerate() {
            let word = self.words.chunks_exact(self.width).nth(*id as usize);
            states.extend(word.context("its tokenizer has more tokens than its weights")?);
            let segment = encoded.type_ids().and_then(|all| all.get(at)).copied().unwrap_or(0);
            let segment = self.segments.chunks_exact(self.width).nth(segment.into());
            add(states.split_at_mut(at * self.width).1, segment.unwrap_or_default());
        }
        self.norm.apply(&mut states, &self.positions);
        self.blocks
            .iter()
            .try_fold(states, |states, block| block.apply(&states, &self.distance_biases))
    }
}

impl Block {
    fn load(weights: &Weights, at: usize, config: &ModelConfig, is_mpnet: bool) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let linear = |name, inputs, outputs| {
            Linear::load(weights, &format!("encoder.layer.{at}.{name}"), inputs, outputs)
        };
        let norm = |name| {
            LayerNorm::load(
                weights,
                &format!("encoder.layer.{at}.{name}"),
                width,
                config.layer_norm_eps,
            )
        };
        let (projections, attention_norm) = match is_mpnet {
            true => (["attn.q", "attn.k", "attn.v", "attn.o"], "attention"),
            false => (["self.query", "self.key", "self.value", "output.dense"], "attention.output"),
        };
        let [query, key, value, output] =
            projections.map(|name| linear(format!("attention.{name}"), width, width));
        Ok(Self {
            attention: SelfAttention {
                projections: [query?, key?, value?, output?],
                heads: config.num_attention_heads,
                width,
            },
            attention_norm: norm(attention_norm)?,
            expand: linear("intermediate.dense".to_owned(), width, inner)?,
            contract: linear("output.dense".to_owned(), inner, width)?,
            norm: norm("output")?,
        })
    }

    fn apply(&self, states: &[f32], distance_biases: &[f32]) -> Result<Vec<f32>> {
        let mut attended = self.attention.apply(states, distance_biases)?;
        self.attention_norm.apply(&mut attended, states);
        let mut expanded = self.expand.apply(&attended)?;
        Gelu {}.map_mut(&mut expanded);
        let mut output = self.contract.apply(&expanded)?;
        self.norm.apply(&mut output, &attended);
        Ok(output)
    }
}
