//! The models behind search by meaning: in this process, or at an endpoint.

mod embeddings_endpoint;
mod local_model;
mod model_source;

pub use self::{embeddings_endpoint::*, local_model::*, model_source::*};
