//! Search with real models: in the process, and at a real llama.cpp server.

use std::env;

use super::meaning::{await_embedded, search, serving};
use crate::harness::{assert_mentions, each};

const NOTES: [(&str, &str); 6] = [
    (
        "Shop.md",
        "# Shop\n\nOpen daily from nine.\n\n## Refund policy\n\nPurchases are reimbursed within a week.",
    ),
    ("Garden.md", "Tomatoes need sun, and watering every evening."),
    ("Car.md", "The brakes squeal, so book the mechanic."),
    ("Physio.md", "Stretch your back twice a day."),
    ("Server.md", "Nightly dumps are copied to tape."),
    ("Trip.md", "The plane to Lisbon leaves at noon."),
];

async fn assert_finds_paraphrases(config: &str) {
    let mounted = serving(config, &NOTES).await;
    await_embedded(&mounted.agent).await;

    for (query, path) in [
        ("get my money back", "Shop.md"),
        ("growing vegetables", "Garden.md"),
        ("vehicle repair", "Car.md"),
        ("holiday flight", "Trip.md"),
    ] {
        let found = search(&mounted.agent, query, "hybrid").await;
        assert!(
            found["notice"].is_null() && each(&found["results"], "path")[0] == path,
            "{query}: {found}"
        );
    }
    assert_mentions(&mounted.install.succeeds("check").await, "models for search work");
}

#[tokio::test]
#[ignore = "downloads two models from the hub"]
async fn models_from_the_hub_find_paraphrases() {
    let config = "[search]\nmodel = 'sentence-transformers/all-MiniLM-L6-v2'\nreranker = 'cross-encoder/ms-marco-MiniLM-L6-v2'";
    assert_finds_paraphrases(config).await;
}

#[tokio::test]
#[ignore = "needs a model; see scripts/services"]
async fn a_model_in_a_folder_finds_paraphrases() {
    assert_finds_paraphrases(&format!(
        "[search]\nmodel = '{}'",
        env::var("TEST_MODEL_FOLDER").unwrap()
    ))
    .await;
}

#[tokio::test]
#[ignore = "needs llama.cpp; see scripts/services"]
async fn llama_cpp_finds_paraphrases() {
    assert_finds_paraphrases(&format!(
        "[search]\nmodel = 'minilm'\nurl = '{}'",
        env::var("TEST_EMBEDDINGS_URL").unwrap()
    ))
    .await;
}
