//! A child for each connection, and children that stop when nobody uses them.

use serde_json::json;

use crate::harness::{ChildUpstream, Mounted, Signal, eventually};

#[tokio::test]
async fn each_connection_gets_a_child_of_its_own_at_its_first_call() {
    let child = ChildUpstream::new();
    let mounted =
        Mounted::offering("sh_env", &(child.config("sh") + "isolation = 'connection'")).await;
    eventually("the child that lists has stopped", async || !child.lives()).await;
    let other = mounted.caller("other").await;

    for (agent, starts) in [(&mounted.agent, 2), (&mounted.agent, 2), (&other, 3)] {
        agent.call("sh_env", json!({})).await.assert_allowed();
        assert_eq!(child.starts(), starts);
    }

    assert!(other.call("sh_crash", json!({})).await.is_error);
    mounted.call("sh_env").await.assert_allowed();
    assert!(mounted.server.stop(Signal::SIGTERM).await.success());
    eventually("no child is left", async || !child.lives()).await;
}

#[tokio::test]
async fn an_idle_child_stops_keeps_its_tools_listed_and_starts_at_the_next_call() {
    for isolation in ["shared", "connection"] {
        let child = ChildUpstream::new();
        let config = format!("{}idle = '1s'\nisolation = '{isolation}'", child.config("sh"));
        let mounted = Mounted::offering("sh_env", &config).await;

        for _ in 0..2 {
            eventually("it has stopped", async || !child.lives()).await;
            assert_eq!(mounted.offered("sh_env").await, ["sh_env"]);
            let starts = child.starts();
            mounted.call("sh_env").await.assert_allowed();
            assert_eq!(child.starts(), starts + 1);
        }
    }
}

#[tokio::test]
async fn a_disabled_upstream_starts_nothing_lists_nothing_and_keeps_its_pins() {
    let child = ChildUpstream::new();
    let mut mounted = Mounted::offering("sh_env", &child.config("sh")).await;
    let pinned = mounted.events("tool.pinned").await.len();

    assert!(mounted.reload(&(child.config("sh") + "enabled = false")).await);
    eventually("it has stopped", async || !child.lives()).await;
    assert!(mounted.offered("sh_").await.is_empty());
    assert_eq!(mounted.install.list("upstream list").await[0]["state"], "disabled");

    assert!(mounted.reload(&child.config("sh")).await);
    mounted.await_working("sh_env").await;
    assert!(pinned > 0 && mounted.events("tool.pinned").await.len() == pinned);
}
