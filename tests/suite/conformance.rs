//! The official conformance suite: through Doorward to a fixture upstream, and with Doorward as the client.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::{process::Command, time::timeout};

use crate::harness::{Install, LEGACY, MODERN, NodeServer, interop_folder};

const SUITE_DEADLINE: Duration = Duration::from_secs(300);

/// The suite fails on a miss that is not in the baseline, and on a listed one that now passes.
async fn assert_passes(arguments: &[&str]) {
    let mut suite = Command::new(interop_folder().join("node_modules/.bin/conformance"));
    suite.args(arguments);
    suite.args(["--expected-failures", "conformance/expected-failures.yml"]);
    let run = suite.current_dir(interop_folder()).kill_on_drop(true).output();
    let output = timeout(SUITE_DEADLINE, run).await.unwrap().unwrap();

    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn required_of_a_client(version: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct Requirements {
        client: Vec<String>,
    }
    let folder = interop_folder().join("node_modules/@modelcontextprotocol/conformance");
    let text = std::fs::read_to_string(folder.join(format!("requirements/{version}.yaml")));
    serde_saphyr::from_str::<Requirements>(&text.unwrap()).unwrap().client
}

async fn assert_serves(version: &str) {
    let upstream = NodeServer::conformance_upstream().await;
    let install =
        Install::with(&(upstream.mounted() + "\nrelay = ['elicitation', 'sampling']")).await;
    let key = install.key("suite --trust 100").await;
    let server = install.serve().await;
    let proxy = NodeServer::bearer_proxy(server.url(), &key).await;

    assert_passes(&["server", "--url", &proxy.url, "--requirements", version]).await;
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
    for (version, count) in [(LEGACY, 18), (MODERN, 32)] {
        let scenarios = required_of_a_client(version);
        assert_eq!(scenarios.len(), count);
        // The suite would start all at once, and then be so starved that it drops connections.
        let runs = stream::iter(&scenarios).for_each_concurrent(4, |scenario| async move {
            let client = ["client", "--command", driver, "--timeout", "200000"];
            let choice = ["--scenario", scenario, "--spec-version", version];
            assert_passes(&[&client[..], &choice].concat()).await;
        });
        runs.await;
    }
}
