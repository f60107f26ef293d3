use std::sync::{Arc, Mutex};

use axum::{Json, Router, http::StatusCode, routing::post};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

/// Each is a dimension of the vectors.
const TOPICS: [&[&str]; 3] = [&["refund", "money"], &["heron", "bird"], &["merger", "takeover"]];
const LONGEST_TEXT: usize = 700;

/// An embeddings endpoint that knows three topics, turns down a text that is long or has `POISON`, and remembers what it was sent.
pub struct FakeEmbeddings {
    url: String,
    memory: Arc<Mutex<Memory>>,
    _serving: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Memory {
    texts: Vec<String>,
    is_down: bool,
}

impl FakeEmbeddings {
    pub async fn serve() -> Self {
        let (listener, memory) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<Memory>>::default());
        let (url, shared) =
            (format!("http://{}/v1", listener.local_addr().unwrap()), memory.clone());
        let embed = async move |Json(request): Json<Value>| {
            let (texts, mut memory): (Vec<String>, _) =
                (serde_json::from_value(request["input"].clone()).unwrap(), shared.lock().unwrap());
            if memory.is_down {
                return Err(StatusCode::SERVICE_UNAVAILABLE);
            }
            memory.texts.extend(texts.clone());
            if texts.iter().any(|text| text.len() > LONGEST_TEXT || text.contains("POISON")) {
                return Err(StatusCode::INTERNAL_SERVER_ERROR);
            }
            let vector = |text: &str| {
                TOPICS.map(|words| {
                    0.1 + f32::from(words.iter().any(|it| text.to_lowercase().contains(it)))
                })
            };
            let data = texts
                .iter()
                .enumerate()
                .rev()
                .map(|(index, text)| json!({"index": index, "embedding": vector(text)}));
            Ok(Json(json!({"data": Vec::from_iter(data)})))
        };
        let serving = tokio::spawn(async {
            axum::serve(listener, Router::new().route("/v1/embeddings", post(embed))).await.unwrap()
        });
        Self { url, memory, _serving: AbortOnDropHandle::new(serving) }
    }

    /// Further settings may follow it.
    pub fn config(&self) -> String {
        format!("[search]\nurl = '{}'\nmodel = 'topics'\n", self.url)
    }

    pub fn set_down(&self, is_down: bool) {
        self.memory.lock().unwrap().is_down = is_down;
    }

    /// Those since the last time that this was asked.
    pub fn take_texts(&self) -> Vec<String> {
        std::mem::take(&mut self.memory.lock().unwrap().texts)
    }
}
