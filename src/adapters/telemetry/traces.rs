//! OTLP traces, set up by the standard `OTEL_*` variables.

use std::time::Duration;

use anyhow::{Context, ensure};
use opentelemetry::{Key, KeyValue, trace::TracerProvider};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tracing::Subscriber;
use tracing_subscriber::{Layer, filter::filter_fn, registry::LookupSpan};
use url::Url;

use super::{environment::variable, exporter::BatchExporter};

const SERVICE: &str = "doorward";
const FLUSH_WAIT: Duration = Duration::from_secs(3);

pub struct TraceOutput(SdkTracerProvider);

impl TraceOutput {
    /// `None` unless an endpoint is set.
    pub fn from_environment() -> anyhow::Result<Option<Self>> {
        let is = |name, value| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        let Some((name, endpoint)) = otlp_setting("ENDPOINT").filter(|_| !is_off) else {
            return Ok(None);
        };
        ensure!(
            Url::parse(&endpoint).is_ok_and(|url| matches!(url.scheme(), "http" | "https")),
            "{name} is not an HTTP address; write one such as http://localhost:4318"
        );
        if let Some((name, protocol)) = otlp_setting("PROTOCOL") {
            ensure!(
                protocol.eq_ignore_ascii_case("http/protobuf"),
                "{name} is {protocol:?}, but traces are sent only as http/protobuf; \
                 unset it, and use the collector's HTTP port, usually 4318"
            );
        }
        let exporter =
            BatchExporter::new().context("cannot use the OTEL_EXPORTER_OTLP_* variables")?;
        let provider = SdkTracerProvider::builder().with_resource(resource());
        Ok(Some(Self(provider.with_batch_exporter(exporter).build())))
    }

    /// It is shown no log lines: their text is not fit for a span.
    pub(super) fn layer<S>(&self) -> impl Layer<S> + use<S>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer(SERVICE))
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
            .with_filter(filter_fn(|metadata| metadata.is_span()))
    }

    /// Sends the spans that are still queued, and blocks for a bounded time to do so.
    pub fn flush(self) {
        if self.0.shutdown_with_timeout(FLUSH_WAIT).is_err() {
            tracing::warn!("the last spans were not exported");
        }
    }
}

/// The variable that decides `setting`, and its value.
fn otlp_setting(setting: &str) -> Option<(String, String)> {
    ["TRACES_", ""].into_iter().find_map(|signal| {
        let name = format!("OTEL_EXPORTER_OTLP_{signal}{setting}");
        variable(&name).map(|value| (name, value))
    })
}

fn resource() -> Resource {
    let detected = Resource::builder().build().get(&Key::new("service.name"));
    let chosen = detected.filter(|name| !name.as_str().starts_with("unknown_service"));
    Resource::builder()
        .with_service_name(chosen.unwrap_or(SERVICE.into()))
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .build()
}
