//! The official conformance suite: through Doorward to a fixture upstream, and with Doorward as the client.

use std::time::Duration;

use tokio::{process::Command, time::timeout};

use crate::harness::{Install, LEGACY, MODERN, NodeServer, interop_folder};

const SUITE_DEADLINE: Duration = Duration::from_secs(300);

/// The suite fails on a miss that is not in the baseline, and on a listed one that now passes.
async fn assert_passes(arguments: &[&str], version: &str) {
    let mut suite = Command::new(interop_folder().join("node_modules/.bin/conformance"));
    suite.args(arguments).args(["--requirements", version]);
    suite.args(["--expected-failures", "conformance/expected-failures.yml"]);
    let run = suite.current_dir(interop_folder()).kill_on_drop(true).output();
    let output = timeout(SUITE_DEADLINE, run).await.unwrap().unwrap();

    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

async fn assert_serves(version: &str) {
    let upstream = NodeServer::conformance_upstream().await;
    let install =
        Install::with(&(upstream.mounted() + "\nrelay = ['elicitation', 'sampling']")).await;
    let key = install.key("suite --trust 100").await;
    let server = install.serve().await;
    let proxy = NodeServer::bearer_proxy(server.url(), &key).await;

    assert_passes(&["server", "--url", &proxy.url], version).await;
}

#[tokio::test]
#[ignore = "needs Node 22 and the packages in tests/interop"]
async fn the_modern_era_passes_every_required_scenario() {
    assert_serves(MODERN).await;
}

#[tokio::test]
#[ignore = "needs Node 22 and the packages in tests/interop"]
async fn the_legacy_era_passes_every_required_scenario() {
    assert_serves(LEGACY).await;
}

#[tokio::test]
#[ignore = "needs Node 22 and the packages in tests/interop"]
async fn as_a_client_it_passes_the_required_scenarios_of_both_eras() {
    let driver = concat!("node conformance-client.ts ", env!("CARGO_BIN_EXE_doorward"));
    for version in [LEGACY, MODERN] {
        assert_passes(&["client", "--command", driver, "--timeout", "200000"], version).await;
    }
}
