//! A stand-in for Loki that keeps to the push rules of version 3.7, with their default limits.
//! `TEST_LOKI_URL` replaces it with a real one, which must have `auth_enabled: true`.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    env,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, Method, StatusCode},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{Receiver, receiver::serve, request::Endpoint};

const ORG_HEADER: &str = "x-scope-orgid";
const QUERY: &str = "/loki/api/v1/query_range";

pub struct Loki {
    /// Sinks reach Loki through this, so that a test can take it away.
    pub front: Receiver,
    endpoint: Endpoint,
    /// Keeps the tests that share a real Loki apart.
    org: String,
    _stand_in: Option<AbortOnDropHandle<()>>,
}

type Labels = BTreeMap<String, String>;
/// Ordered by time, and without exact duplicates.
type Entries = BTreeSet<(Duration, String)>;
type Store = Arc<Mutex<HashMap<String, BTreeMap<Labels, Entries>>>>;

#[derive(Deserialize)]
struct Push {
    streams: Vec<Stream>,
}

#[derive(Debug, Deserialize)]
pub struct Stream {
    #[serde(rename = "stream")]
    pub labels: Labels,
    /// Nanoseconds and a line.
    pub values: Vec<(String, String)>,
}

impl Loki {
    pub async fn start() -> Self {
        let (url, _stand_in) = match env::var("TEST_LOKI_URL") {
            Ok(url) => (url, None),
            Err(_) => {
                let routes = Router::new().route("/loki/api/v1/push", post(push));
                let routes = routes.route(QUERY, get(query)).with_state(Store::default());
                let (url, serving) = serve(routes).await;
                (url, Some(serving))
            }
        };
        let (endpoint, org) = (Endpoint::new(url), uuid::Uuid::new_v4().simple().to_string());
        Self { front: Receiver::before(Some(endpoint.clone())).await, endpoint, org, _stand_in }
    }

    /// The keys of a sink that pushes here.
    pub fn keys(&self) -> String {
        format!("kind = 'loki'\nurl = '{}'\norg_id = '{}'\n", self.front.url, self.org)
    }

    pub async fn streams(&self) -> Vec<Stream> {
        let (start, end) = (now() - Duration::from_hours(8 * 24), now() + Duration::from_mins(10));
        let range = format!("start={}&end={}", start.as_nanos(), end.as_nanos());
        let path =
            format!(r#"{QUERY}?query={{job="doorward"}}&{range}&direction=forward&limit=5000"#);
        let response =
            self.endpoint.request(Method::GET, &path).header(ORG_HEADER, &self.org).await;
        serde_json::from_value(response.json()["data"]["result"].take()).expect(&response.text)
    }

    /// Every line, in the order of Loki's timestamps.
    pub async fn text(&self) -> String {
        let values = self.streams().await.into_iter().flat_map(|stream| stream.values);
        values.map(|(_, line)| line + "\n").collect()
    }
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap()
}

/// As in Loki, the valid entries of a refused push are kept.
async fn push(
    State(store): State<Store>,
    headers: HeaderMap,
    Json(Push { streams }): Json<Push>,
) -> (StatusCode, &'static str) {
    let Some(org) = headers.get(ORG_HEADER) else { return (StatusCode::UNAUTHORIZED, "no org id") };
    if streams.is_empty() {
        return (StatusCode::UNPROCESSABLE_ENTITY, "at least one valid stream is required");
    }
    let (mut store, mut refusal) = (store.lock().unwrap(), None);
    let known = store.entry(org.to_str().unwrap().to_owned()).or_default();
    for Stream { labels, values } in streams {
        if !(1..=15).contains(&labels.len()) {
            refusal = Some("no labels, or too many");
            continue;
        }
        let entries = known.entry(labels).or_default();
        for (nanos, line) in values {
            let time = Duration::from_nanos(nanos.parse().unwrap());
            match fault(entries, time, &line) {
                None => _ = entries.insert((time, line)),
                found => refusal = found,
            }
        }
    }
    refusal.map_or((StatusCode::NO_CONTENT, ""), |why| (StatusCode::BAD_REQUEST, why))
}

fn fault(stream: &Entries, time: Duration, line: &str) -> Option<&'static str> {
    let newest = stream.last().map_or(time, |(newest, _)| *newest);
    let rules = [
        (time + Duration::from_hours(7 * 24) < now(), "timestamp too old"),
        (time > now() + Duration::from_mins(10), "timestamp too new"),
        (time + Duration::from_hours(1) < newest, "entry too far behind"),
        (line.len() > 256 << 10, "max entry size exceeded"),
    ];
    rules.into_iter().find_map(|(is_broken, why)| is_broken.then_some(why))
}

async fn query(State(store): State<Store>, headers: HeaderMap) -> Json<Value> {
    let store = store.lock().unwrap();
    let streams = store.get(headers[ORG_HEADER].to_str().unwrap()).into_iter().flatten();
    let streams = streams.map(|(labels, entries)| {
        let values = entries.iter().map(|(time, line)| (time.as_nanos().to_string(), line));
        json!({"stream": labels, "values": values.collect::<Vec<_>>()})
    });
    Json(json!({"data": {"result": streams.collect::<Vec<_>>()}}))
}
