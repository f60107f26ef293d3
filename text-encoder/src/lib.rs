//! Runs sentence-transformers models of the BERT family on the CPU, in the current rayon pool.
//!
//! It is a crate of its own so that it is optimized in every profile.

mod attention;
mod cross_encoder;
mod layers;
mod sentence_encoder;
mod transformer;
mod weights;

pub use self::{cross_encoder::CrossEncoder, sentence_encoder::SentenceEncoder};

/// All that a model's folder must have.
pub const REQUIRED_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// What is read too, if the model has it.
pub const OPTIONAL_FILES: [&str; 4] = [
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
];
