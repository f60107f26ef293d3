//! A model's files.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result, ensure};
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;

/// A file that is not there gives the defaults.
pub fn settings<T: DeserializeOwned + Default>(folder: &Path, name: &str) -> Result<T> {
    match fs::read(folder.join(name)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(T::default()),
        read => serde_json::from_slice(&read?).with_context(|| format!("cannot read its {name}")),
    }
}

pub struct Weights<'a>(pub SafeTensors<'a>);

impl Weights<'_> {
    /// The tensor, which must have `columns` in each row. A model with a head has a prefix on its names.
    pub fn get(&self, name: &str, columns: usize) -> Result<Vec<f32>> {
        let found = ["", "bert.", "roberta."]
            .iter()
            .find_map(|it| self.0.tensor(&format!("{it}{name}")).ok());
        let tensor = found.with_context(|| format!("its weights have no `{name}`"))?;
        ensure!(
            tensor.dtype() == Dtype::F32,
            "its weights are {}, and only F32 is supported",
            tensor.dtype()
        );
        ensure!(
            columns > 0 && tensor.shape().last() == Some(&columns),
            "its `{name}` does not fit its config.json"
        );
        Ok(tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect())
    }
}
