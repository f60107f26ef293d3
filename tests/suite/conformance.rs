//! The official conformance suite, through Doorward to a fixture upstream.

use std::time::Duration;

use tokio::{process::Command, time::timeout};

use crate::harness::{Install, LEGACY, MODERN, NodeServer, interop_folder};

const SUITE_DEADLINE: Duration = Duration::from_secs(300);

/// The suite fails on a miss that is not in the baseline, and on a listed one that now passes.
async fn assert_conforms(version: &str) {
    let upstream = NodeServer::conformance_upstream().await;
    let install = Install::with(&upstream.mounted()).await;
    let key = install.key("suite --trust 100").await;
    let server = install.serve().await;
    let proxy = NodeServer::bearer_proxy(server.url(), &key).await;

    let mut suite = Command::new(interop_folder().join("node_modules/.bin/conformance"));
    suite.args(["server", "--url", &proxy.url, "--requirements", version, "--expected-failures"]);
    suite.arg(format!("conformance/expected-failures-{version}.yml"));
    let run = suite.current_dir(interop_folder()).kill_on_drop(true).output();
    let output = timeout(SUITE_DEADLINE, run).await.unwrap().unwrap();

    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
#[ignore = "needs Node 22 and the packages in tests/interop"]
async fn the_modern_era_passes_every_required_scenario() {
    assert_conforms(MODERN).await;
}

#[tokio::test]
#[ignore = "needs Node 22 and the packages in tests/interop"]
async fn the_legacy_era_passes_every_required_scenario_outside_its_baseline() {
    assert_conforms(LEGACY).await;
}
