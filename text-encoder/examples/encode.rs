//! For the benchmark: `encode FOLDER [QUERY]` reads a JSON list of texts, and prints their vectors, or
//! with a query their scores, and the seconds that took.

use std::{env, io, path::Path, time::Instant};

use anyhow::{Context, Result};
use serde_json::json;
use text_encoder::{CrossEncoder, SentenceEncoder};

fn main() -> Result<()> {
    let folder = env::args().nth(1).context("name the model's folder")?;
    let texts: Vec<String> = serde_json::from_reader(io::stdin().lock())?;
    if let Some(query) = env::args().nth(2) {
        println!(
            "{}",
            json!({"scores": CrossEncoder::load(Path::new(&folder))?.scores(&query, &texts)?})
        );
    } else {
        let (model, start) = (SentenceEncoder::load(Path::new(&folder))?, Instant::now());
        let vectors = model.passages(&texts)?;
        println!("{}", json!({"seconds": start.elapsed().as_secs_f64(), "vectors": vectors}));
    }
    Ok(())
}
