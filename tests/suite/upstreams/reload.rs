//! SIGHUP.

use crate::harness::{Answer, ChildUpstream, FakeUpstream, Mounted, assert_mentions};

const BAN: &str = "[[tools]]\nmatch = '*_write'\nforbidden = true\n";

#[tokio::test]
async fn a_reload_binds_new_calls_and_lets_one_in_flight_finish_on_a_removed_upstream() {
    let (old, new) = (FakeUpstream::new(), FakeUpstream::new());
    old.answer("write", Answer::Hold);
    let mut mounted = Mounted::offering("old_write", &old.config("old")).await;
    let in_flight = tokio::spawn(mounted.agent.call_request("old_write", "{}").attempt());
    old.await_holding(1).await;

    assert!(mounted.reload(&(new.config("new") + BAN)).await);
    mounted.await_working("new_read").await;
    mounted.call("new_write").await.assert_refused("forbidden_tool");
    assert!(mounted.offered("old_").await.is_empty());

    old.answer("write", Answer::Echo);
    assert_eq!(in_flight.await.unwrap().unwrap().rpc_result()["content"][0]["text"], "{}");
    let policy = mounted.events("config.changed").await.pop().unwrap()["policy_hash"].take();
    assert_eq!(mounted.events("call.refused").await[0]["policy_hash"], policy);
    assert_ne!(mounted.events("call.allowed").await[0]["policy_hash"], policy);
}

#[tokio::test]
async fn a_bad_config_is_reported_and_the_old_one_kept() {
    let upstream = FakeUpstream::new();
    let config = upstream.config("up") + BAN;
    let mut mounted = Mounted::offering("up_read", &config).await;

    let slip = "[[rules]]\nname = 'slip'\nmatch = '*'\nwhen = 'args.'\nthen = 'refuse'";
    for (bad, cause) in [("[[tools]]\nmatch = '*'\nforbiden = true", "forbiden"), (slip, "CEL")] {
        assert!(!mounted.reload(bad).await);
        assert_mentions(&mounted.server.stderr(), cause);
        mounted.call("up_read").await.assert_allowed();
        mounted.call("up_write").await.assert_refused("forbidden_tool");
    }
    assert!(mounted.reload(&upstream.config("up")).await);
    mounted.call("up_write").await.assert_allowed();
}

#[tokio::test]
async fn a_reload_leaves_an_unchanged_child_running() {
    let child = ChildUpstream::new();
    let mut mounted = Mounted::offering("sh_env", &child.config("sh")).await;

    assert!(mounted.reload(&(child.config("sh") + BAN)).await);
    mounted.call("sh_env").await.assert_allowed();
    assert_eq!(child.starts(), 1);
}
