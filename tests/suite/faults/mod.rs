//! Whatever fails, no call runs without an intent or runs twice, and no acknowledged outcome is lost.
//! `FAULT_KILLS` and `FAULT_SEED` make a longer or a different run, and `FAULT_BINARY` tries another build.

mod agents;
mod judge;
mod scenario;

use std::{env, path::PathBuf, process::Command, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use self::{agents::AgentTask, scenario::FaultScenario};
use crate::harness::{Answer, Cluster, FakeUpstream, Install, Mounted, Signal, assert_mentions};
use crate::pruning::PRUNE;

fn number(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().unwrap())
}

#[tokio::test]
async fn kill_9_at_random_under_mixed_load_breaks_no_promise() {
    let mut dice = StdRng::seed_from_u64(number("FAULT_SEED", 1));
    let mut install = Install::new().await;
    env::var_os("FAULT_BINARY").map(|binary| install.use_binary(binary.into()));
    let mut scenario = FaultScenario::governed(install).await;
    let governed = [AgentTask::on_a_standing_approval, AgentTask::leaking];
    let loads = [scenario.load(), scenario.agents.load(governed)];
    // So that even a short run has some of everything.
    scenario.await_runs(100).await;
    scenario.install.succeeds(PRUNE).await;
    for kill in 1..=number("FAULT_KILLS", 5) {
        // Pruning cannot pass a call that was cut off, and a server must live a second to close one.
        if kill % 20 == 0 {
            tokio::time::sleep(Duration::from_millis(1300)).await;
        }
        let mut pruning = scenario.install.spawn(PRUNE);
        scenario.await_runs(dice.random_range(1..40)).await;
        tokio::time::sleep(Duration::from_micros(dice.random_range(0..20_000))).await;
        pruning.signal(Signal::SIGKILL);
        scenario = scenario.restart(Signal::SIGKILL).await;
    }
    for load in loads {
        load.finish().await;
    }
    scenario.await_every_outcome().await;
    scenario.install.succeeds(PRUNE).await;
    let found = scenario.judge().await;
    let refreshes = scenario.upstream.count_tokens() - 1;
    let (least, seen) = (
        number("FAULT_KILLS", 5) as usize / 40,
        [found.on_standing_approvals, found.held_by_a_mark, found.prunings, refreshes],
    );
    assert!(seen.iter().all(|count| *count > least), "a part of the load stalled: {seen:?}");
}

#[tokio::test]
async fn sigterm_under_load_leaves_no_call_unfinished() {
    let scenario = FaultScenario::on(Install::new().await).await;
    let load = scenario.load();
    scenario.await_runs(20).await;
    let scenario = scenario.restart(Signal::SIGTERM).await;
    load.finish().await;
    assert_eq!(scenario.judge().await.outcomes_not_ok, 0);
}

#[tokio::test]
async fn sigterm_cuts_off_a_call_that_hangs_and_records_it() {
    let upstream = FakeUpstream::new();
    let config = format!("{}timeout = '1h'\n", upstream.config("up"));
    let Mounted { agent, server, install, .. } = Mounted::offering("up_write", &config).await;
    upstream.answer("write", Answer::Hold);
    let stopping = async {
        upstream.await_holding(1).await;
        assert!(server.stop(Signal::SIGTERM).await.success());
    };
    let _ = tokio::join!(agent.try_call("up_write", json!({})), stopping);
    assert_eq!(install.ledger().await.pop().unwrap()["outcome"], "unknown");
}

#[tokio::test]
async fn the_nth_commit_failing_once_or_for_good_breaks_no_promise() {
    /// Held, approved, allowed and finished; then allowed and finished.
    const COMMITS: usize = 6;
    let scenario = FaultScenario::on(Install::new().await).await;
    let database = &scenario.install.database;
    for (nth, is_for_good) in (0..COMMITS).flat_map(|nth| [(nth, false), (nth, true)]) {
        let index = scenario.install.ledger().await.len() + nth;
        database.fail_entries_where(&format!("NEW.idx = {index}")).await;
        let (mut is_failing, mut setbacks) = (true, 0);
        for mut task in [AgentTask::approved(), AgentTask::direct()] {
            for _ in 0..4 {
                if !task.is_done() && !scenario.agents.step(&mut task).await {
                    setbacks += 1;
                    if !is_for_good && std::mem::take(&mut is_failing) {
                        database.stop_failing().await;
                    }
                }
            }
        }
        assert!(setbacks > 0, "commit {nth} did not fail");
        if is_failing {
            database.stop_failing().await;
        }
    }
    scenario.judge().await;
}

#[tokio::test]
async fn an_upstream_that_hangs_cuts_or_garbles_under_load_gets_no_call_twice() {
    let scenario = FaultScenario::on(Install::new().await).await;
    let load = scenario.load();
    let garbled = Answer::Garble(200, "application/json", "{\"jsonrpc\":");
    for answer in
        [Answer::Cut, garbled, Answer::Garble(502, "text/html", "<p>"), Answer::Hold, Answer::Echo]
    {
        scenario.upstream.answer("write", answer);
        scenario.await_runs(8).await;
    }
    load.finish().await;
    assert!(scenario.judge().await.outcomes_not_ok > 0);
}

#[tokio::test]
async fn an_upstream_that_floods_is_cut_off_and_its_other_calls_go_on() {
    let upstream = FakeUpstream::new();
    let limits = "[limits]\nupstream_reply_bytes = '1MiB'\n";
    let config = format!("{limits}{}timeout = '2s'\n", upstream.config("up"));
    let mounted = Mounted::offering("up_write", &config).await;
    let log = "data: {\"method\":\"notifications/message\",\"params\":{\"level\":\"debug\"}}\n\n";
    for (kind, text, cause) in [
        ("application/json", "          ", "upstream_reply_bytes"),
        ("text/event-stream", "data: and on\n", "upstream_reply_bytes"),
        ("text/event-stream", log, "timeout"),
    ] {
        upstream.answer("write", Answer::Flood(kind, text));
        let (flooded, other) = tokio::join!(mounted.call("up_write"), mounted.call("up_read"));
        assert_mentions(&flooded.text, cause);
        assert_eq!(mounted.install.entries(flooded.receipt()).await[1]["outcome"], "unknown");
        other.assert_allowed();
    }
    assert_eq!(upstream.calls().len(), 6);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn postgres_crashing_under_mixed_load_breaks_no_promise() {
    let mut cluster = Cluster::start().await;
    let scenario = FaultScenario::on(Install::on(cluster.database().await, "")).await;
    let load = scenario.load();
    for _ in 0..2 {
        scenario.await_runs(20).await;
        cluster.stop();
        scenario.agents.await_refusals(4).await;
        cluster.resume().await;
    }
    scenario.await_runs(20).await;
    load.finish().await;
    scenario.judge().await;
}

/// A file system of 16 MiB.
struct SmallDisk(PathBuf);

impl SmallDisk {
    fn mount(at: PathBuf) -> Self {
        std::fs::create_dir(&at).unwrap();
        let disk = Self(at);
        assert!(disk.as_root(&["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs"]));
        disk
    }

    fn as_root(&self, command: &[&str]) -> bool {
        let wrapper = if rustix::process::geteuid().is_root() { "env" } else { "sudo" };
        Command::new(wrapper).args(command).arg(&self.0).status().unwrap().success()
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        self.as_root(&["umount", "--lazy"]);
    }
}

#[tokio::test]
#[ignore = "needs the right to mount a tmpfs"]
async fn a_full_disk_stops_calls_until_there_is_room_again() {
    let install = Install::on_sqlite("");
    let disk = SmallDisk::mount(install.files.path("data"));
    let scenario = FaultScenario::on(install).await;
    let load = scenario.load();
    scenario.await_runs(8).await;

    let ballast = disk.0.join("ballast");
    std::fs::write(&ballast, vec![1; 16 << 20]).unwrap_err();
    scenario.agents.await_refusals(8).await;
    std::fs::remove_file(ballast).unwrap();
    scenario.await_runs(20).await;
    load.finish().await;
    scenario.judge().await;
    scenario.install.succeeds("ledger verify").await;
    scenario.install.skip_final_verification();
    drop(disk);
}
