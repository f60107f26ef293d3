//! Upstreams over stdio.

use serde_json::json;

use crate::harness::{
    Agent, ChildUpstream, Door, Install, Mounted, Signal, assert_mentions, eventually,
};

#[tokio::test]
async fn all_callers_share_one_child_that_has_only_its_own_secrets() {
    let child = ChildUpstream::new();
    let config = child.config("sh") + "env = { OWN_KEY = { env = 'GIVEN' } }";
    let mut install = Install::with(&config).await;
    install.set_env("GIVEN", "for-the-child");
    install.set_env("CLOUD_KEY", "private-1");
    install.set_env("DOORWARD_TOKEN", "private-2-6f1c0b7e9a2d4c58b3e7f0a1d9c24e86");
    let mounted = Mounted::on(install, "sh_env").await;

    for agent in [mounted.agent.clone(), mounted.caller("other").await.through(Door::ModernMcp)] {
        let environment = agent.call("sh_env", json!({})).await.text;
        assert_mentions(&environment, "OWN_KEY=for-the-child");
        assert!(!environment.contains("private-"), "{environment}");
    }
    assert_eq!(child.starts(), 1);
}

#[tokio::test]
async fn neither_a_child_nor_its_children_outlive_the_server() {
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let child = ChildUpstream::new();
        let mounted = Mounted::offering("sh_fork", &child.config("sh")).await;
        mounted.call("sh_fork").await.assert_allowed();
        assert!(child.lives());

        assert!(mounted.server.stop(signal).await.success());
        eventually("they have all ended", async || !child.lives()).await;
    }
}

#[tokio::test]
async fn a_child_that_a_reload_removes_ends_with_its_children() {
    let child = ChildUpstream::new();
    let mut mounted = Mounted::offering("sh_fork", &child.config("sh")).await;
    mounted.call("sh_fork").await.assert_allowed();

    assert!(mounted.reload("").await);
    eventually("they have all ended", async || !child.lives()).await;
}

#[tokio::test]
async fn a_child_that_crashes_in_a_call_is_restarted_and_the_call_is_not_repeated() {
    let child = ChildUpstream::new();
    let mounted = Mounted::offering("sh_crash", &child.config("sh")).await;
    mounted.call("sh_fork").await.assert_allowed();

    let reply = mounted.call("sh_crash").await;
    assert_mentions(&reply.text, "may have run");
    assert_eq!(mounted.outcome(&reply).await, "unknown");
    mounted.await_working("sh_env").await;
    assert_eq!((child.starts(), child.received(r#""name":"crash""#)), (2, 1));

    mounted.server.stop(Signal::SIGTERM).await;
    eventually("the first child's children have ended too", async || !child.lives()).await;
}

#[tokio::test]
async fn a_call_waits_for_a_child_that_is_slow_to_start_after_a_restart_or_a_crash() {
    let child = ChildUpstream::new();
    let mounted = Mounted::offering("sh_chatter", &child.config("sh")).await;
    child.delay_start(7);

    let mounted = mounted.restart().await;
    assert_eq!(mounted.call("sh_chatter").await.text, "chattered");
    mounted.call("sh_crash").await;
    mounted.await_log("The upstream `sh`").await;
    assert_eq!(mounted.call("sh_chatter").await.text, "chattered");
}

#[tokio::test]
async fn a_call_that_cannot_wait_for_a_child_to_start_is_known_not_to_have_run() {
    let child = ChildUpstream::new();
    let mounted = Mounted::offering("sh_chatter", &(child.config("sh") + "timeout = '10s'")).await;
    child.delay_start(90);

    let mounted = mounted.restart().await;
    let reply = mounted.call("sh_chatter").await;
    assert_mentions(&reply.text, "did not run");
    assert_eq!(mounted.outcome(&reply).await, "error");
}

#[tokio::test]
async fn a_child_that_has_served_two_connections_has_its_log_messages_reach_neither() {
    let child = ChildUpstream::new();
    let mounted = Mounted::offering("sh_chatter", &child.config("sh")).await;
    let hears = async |agent: &Agent| {
        let answer = agent.call_request("sh_chatter", "{}").await.text;
        assert_mentions(&answer, "chattered");
        answer.contains("Heron")
    };
    assert!(hears(&mounted.agent).await);
    assert!(!hears(&mounted.caller("other").await).await);
    assert!(!hears(&mounted.agent).await);
}

#[tokio::test]
async fn a_stray_line_or_a_call_that_hangs_disturbs_no_other_call() {
    let child = ChildUpstream::new();
    let mounted = Mounted::offering("sh_hang", &child.config("sh")).await;
    let hanging = mounted.agent.through(Door::ModernMcp).call_request("sh_hang", "{}");
    let hanging = tokio::spawn(hanging.attempt());
    eventually("the child has the call", async || child.received(r#""name":"hang""#) == 1).await;

    assert_eq!(mounted.call("sh_chatter").await.text, "chattered");
    hanging.abort();
    eventually("the child is told", async || child.received("notifications/cancelled") == 1).await;
    assert_eq!(child.starts(), 1);
}
