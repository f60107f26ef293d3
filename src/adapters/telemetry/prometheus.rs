//! What each metric means, and the listener that shows them.

use std::{io, net::SocketAddr, time::Duration};

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use metrics_util::MetricKindMask;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::adapters::support::serve_routes;

const SECONDS: [f64; 14] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 60.0];
const BATCH_SIZES: [f64; 10] = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0];
/// A gauge that is no longer set, as for an upstream that a reload removed, goes after this long.
const GAUGE_LIFETIME: Duration = Duration::from_secs(30);
/// Samples pile up until they are folded into buckets, even if nobody scrapes.
const FOLD_EVERY: Duration = Duration::from_secs(5);
const TEXT_FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

pub struct MetricsServer {
    pub address: SocketAddr,
    listener: TcpListener,
    recorded: PrometheusHandle,
}

impl MetricsServer {
    /// Takes the port and starts recording. Until then, metrics go nowhere.
    pub async fn bind(address: SocketAddr) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let recorded = PrometheusBuilder::new()
            .set_buckets(&SECONDS)?
            .set_buckets_for_metric(Matcher::Suffix("_batch_size".into()), &BATCH_SIZES)?
            .idle_timeout(MetricKindMask::GAUGE, Some(GAUGE_LIFETIME))
            .install_recorder()?;
        describe();
        Ok(Self { address: listener.local_addr()?, listener, recorded })
    }

    /// Answers for as long as this is polled.
    pub async fn serve(self) -> io::Result<()> {
        let Self { listener, recorded, .. } = self;
        let shown = recorded.clone();
        let page = move || std::future::ready(([(CONTENT_TYPE, TEXT_FORMAT)], shown.render()));
        let router = Router::new().route("/metrics", get(page));
        let folding = async {
            loop {
                tokio::time::sleep(FOLD_EVERY).await;
                recorded.run_upkeep();
            }
        };
        tokio::select! {
            served = serve_routes(listener, router, CancellationToken::new()) => served,
            never = folding => never,
        }
    }
}

fn describe() {
    describe_counter!("doorward_calls_total", "Calls, by their verdict.");
    describe_histogram!(
        "doorward_call_duration_seconds",
        "Time to decide, run and record a call, without any wait for a human."
    );
    describe_counter!(
        "doorward_throttled_calls_total",
        "Calls turned away because their connection was refused too often."
    );
    describe_counter!(
        "doorward_authentication_failures_total",
        "Requests whose credential was missing, unknown, expired or revoked."
    );
    describe_counter!(
        "doorward_crowded_requests_total",
        "Requests turned away because their connection had too much under way."
    );
    describe_histogram!("doorward_commit_batch_size", "Commits written to the ledger at once.");
    describe_histogram!("doorward_commit_duration_seconds", "Time to write one batch of commits.");
    describe_gauge!("doorward_pending_approvals", "Held calls that wait for a human.");
    describe_gauge!("doorward_upstream_up", "1 if the upstream can take calls, and otherwise 0.");
    describe_gauge!("doorward_sink_lag_entries", "Entries that the sink has yet to deal with.");
    describe_gauge!("doorward_sink_rejected_lines", "Lines that the sink would never accept.");
    describe_gauge!("doorward_sink_up", "0 while deliveries to the sink fail, and otherwise 1.");
    // An alert on their rate would miss the first one if they did not start at zero.
    counter!("doorward_crowded_requests_total").increment(0);
    counter!("doorward_authentication_failures_total").increment(0);
}
