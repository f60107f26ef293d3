//! Sends batches of spans from the SDK's own thread, so that no call ever waits for a collector.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use opentelemetry::trace::SpanKind;
use opentelemetry_otlp::{Protocol, WithExportConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{SpanData, SpanExporter},
};
use tokio::runtime::{Builder, Runtime};

#[derive(Debug)]
pub struct BatchExporter {
    otlp: opentelemetry_otlp::SpanExporter,
    /// The HTTP client needs one, and the SDK's thread has none.
    runtime: Runtime,
    is_failing: AtomicBool,
}

impl BatchExporter {
    pub fn new() -> anyhow::Result<Self> {
        let otlp = opentelemetry_otlp::SpanExporter::builder().with_http();
        Ok(Self {
            otlp: otlp.with_protocol(Protocol::HttpBinary).build()?,
            runtime: Builder::new_current_thread().enable_all().build()?,
            is_failing: AtomicBool::new(false),
        })
    }
}

impl SpanExporter for BatchExporter {
    async fn export(&self, mut batch: Vec<SpanData>) -> OTelSdkResult {
        batch.iter_mut().for_each(finish);
        let sent = self.runtime.block_on(self.otlp.export(batch));
        match (self.is_failing.swap(sent.is_err(), Relaxed), &sent) {
            (false, Err(cause)) => tracing::warn!(%cause, "spans cannot be exported"),
            (true, Ok(())) => tracing::info!("spans can be exported again"),
            _ => {}
        }
        sent
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}

fn finish(span: &mut SpanData) {
    // A call that is decided again records its fields again, and the last word counts.
    let mut seen = HashSet::new();
    span.attributes.reverse();
    span.attributes.retain(|attribute| seen.insert(attribute.key.clone()));
    span.attributes.reverse();

    // A request's target is trusted only once the registry has it, and by then `tracing` can no
    // longer rename the span.
    let target = span.attributes.iter().find(|attribute| {
        matches!(attribute.key.as_str(), "gen_ai.tool.name" | "gen_ai.prompt.name")
    });
    if let (SpanKind::Server, Some(target)) = (&span.span_kind, target) {
        span.name = format!("{} {}", span.name, target.value).into();
    }
}
