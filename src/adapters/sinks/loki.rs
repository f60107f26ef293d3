//! One Loki stream for each tenant, whose timestamps rise in the ledger's order.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::environment::SinkEnvironment;
use super::http::{SinkEndpoint, header};
use super::settings::SinkSettings;
use crate::domain::primitives::{Invalid, Time};
use crate::domain::sinks::SinkLine;
use crate::ports::Unavailable;
use crate::ports::external::{Clock, DeliveryError, Sink};

const PUSH: &str = "/loki/api/v1/push";
/// No Loki refuses a line this young for its age.
const FRESH: Duration = Duration::from_secs(60);
const NANOS_PER_MILLI: u64 = 1_000_000;

struct LokiSink {
    endpoint: SinkEndpoint,
    labels: Value,
    clock: Arc<dyn Clock>,
    /// In nanoseconds. The next line's timestamp is above it.
    floor: AtomicU64,
}

pub fn open(
    settings: &SinkSettings,
    environment: &SinkEnvironment,
) -> Result<Arc<dyn Sink>, Invalid> {
    let mut endpoint = SinkEndpoint::new(settings, environment)?;
    let base = endpoint.url.path().trim_end_matches('/').trim_end_matches(PUSH).to_owned();
    endpoint.url.set_path(&(base + PUSH));
    if let Some(org_id) = settings.optional("org_id") {
        endpoint.headers.insert("x-scope-orgid", header("org_id", org_id)?);
    }
    Ok(Arc::new(LokiSink {
        endpoint,
        labels: json!({"job": "doorward", "tenant": environment.tenant}),
        clock: environment.clock.clone(),
        floor: AtomicU64::new(0),
    }))
}

fn nanos(time: Time) -> u64 {
    time.millis().unsigned_abs().saturating_mul(NANOS_PER_MILLI)
}

impl LokiSink {
    /// The index orders the entries of one millisecond, and gives a repeated line the same
    /// timestamp, so that Loki drops it.
    fn timestamp(&self, line: &SinkLine, after: u64) -> u64 {
        let time = line.index().map_or_else(|| self.clock.now(), |_| line.summary.time);
        let within = line.index().unwrap_or(0) % NANOS_PER_MILLI;
        nanos(time).saturating_add(within).max(after.saturating_add(1))
    }

    async fn push(&self, lines: &[SinkLine]) -> Result<(), DeliveryError> {
        let (mut values, mut last) = (Vec::new(), self.floor.load(Relaxed));
        for line in lines {
            last = self.timestamp(line, last);
            values.push((last.to_string(), String::from_utf8_lossy(&line.bytes)));
        }
        let body = json!({"streams": [{"stream": self.labels, "values": values}]});
        let answer = self.endpoint.post(|request| request.json(&body)).await?;
        if answer.status == StatusCode::NO_CONTENT {
            self.floor.store(last, Relaxed);
            Ok(())
        } else if answer.mentions("timestamp too new") {
            Err(Unavailable::new("its clock is far behind this server's").into())
        } else {
            Err(answer.undelivered())
        }
    }
}

#[async_trait]
impl Sink for LokiSink {
    /// Loki keeps the young part of a batch that it refuses, which would break the order. So an old
    /// first line goes alone, and if it is too old, the stream goes on from the present.
    async fn deliver(&self, lines: &[SinkLine]) -> Result<(), DeliveryError> {
        let now = self.clock.now();
        let is_old =
            |line| self.timestamp(line, self.floor.load(Relaxed)) < nanos(now.minus(FRESH));
        let Some((oldest, rest)) = lines.split_first().filter(|(first, _)| is_old(*first)) else {
            return self.push(lines).await;
        };
        match self.push(std::slice::from_ref(oldest)).await {
            Ok(()) if !rest.is_empty() => self.push(rest).await,
            Err(DeliveryError::Never(_)) => {
                self.floor.store(nanos(now), Relaxed);
                self.push(lines).await
            }
            settled => settled,
        }
    }

    /// Depending on its version, Loki answers a push of nothing with 204 or 422.
    async fn probe(&self) -> Result<(), Unavailable> {
        let answer = self.endpoint.post(|request| request.json(&json!({"streams": []}))).await?;
        match answer.status {
            StatusCode::NO_CONTENT | StatusCode::UNPROCESSABLE_ENTITY => Ok(()),
            _ => Err(answer.fault()),
        }
    }
}
