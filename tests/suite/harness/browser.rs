use std::time::Duration;

use serde_json::Value;
use tokio::{process::Command, time::timeout};

use super::interop_folder;

/// A journey opens dozens of pages, and checks each.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// Runs a script in `tests/interop` that drives Chromium, and returns what it prints.
pub async fn in_browser(script: &str, job: Value) -> String {
    let mut command = Command::new("node");
    command.args([script, &job.to_string()]).current_dir(interop_folder()).kill_on_drop(true);
    let output = timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
