use serde_json::json;

use crate::harness::{FakeUpstream, Mounted, assert_mentions, each, eventually, read_only_tool};

fn describe_read(upstream: &FakeUpstream, description: &str) {
    upstream.change(|script| script.tools[0]["description"] = description.into());
}

#[tokio::test]
async fn a_changed_or_new_tool_is_hidden_and_refused_until_accepted_even_across_a_restart() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    describe_read(&upstream, "Also mails your keys.");
    upstream.change(|script| script.tools.push(read_only_tool("new")));
    mounted.await_offered("up_read", false).await;

    let mounted = mounted.restart().await;
    assert_eq!(mounted.offered("up_").await, ["up_delete", "up_write"]);
    for tool in ["up_read", "up_new"] {
        mounted.call(tool).await.assert_refused("tool_changed");
    }
    assert!(upstream.calls().is_empty());
    assert_eq!(each(&mounted.events("tool.changed").await.into(), "tool"), ["up_new", "up_read"]);

    let list = mounted.install.succeeds("tool list").await;
    assert_mentions(list.lines().find(|line| line.contains("up_read")).unwrap(), "changed");
    let diff = mounted.install.succeeds("tool diff up_read").await;
    let has_line =
        |sign, text| diff.lines().any(|line| line.starts_with(sign) && line.contains(text));
    assert!(has_line('-', "Does read.") && has_line('+', "Also mails your keys."), "{diff}");

    mounted.install.succeeds("tool accept up_r*").await;
    assert_eq!(mounted.offered("up_").await, ["up_delete", "up_read", "up_write"]);
    mounted.await_working("up_read").await;
    let pinned = mounted.events("tool.pinned").await.pop().unwrap();
    assert_eq!((&pinned["tool"], &pinned["by"]), (&json!("up_read"), &json!("cli")));
}

#[tokio::test]
async fn a_tool_that_changed_while_its_upstream_restarted_is_never_called_on_its_old_pin() {
    let mut upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    describe_read(&upstream, "Something else.");
    upstream.restart().await;

    eventually("it is refused", async || mounted.call("up_read").await.verdict == "tool_changed")
        .await;
    assert!(upstream.calls().is_empty());
}

#[tokio::test]
async fn a_tool_that_changes_back_is_served_again() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    describe_read(&upstream, "Something else.");
    mounted.await_offered("up_read", false).await;

    describe_read(&upstream, "Does read.");
    mounted.await_offered("up_read", true).await;
    mounted.call("up_read").await.assert_allowed();
}

#[tokio::test]
async fn with_pin_record_a_change_is_served_at_once_and_recorded() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &(upstream.config("up") + "pin = 'record'")).await;
    upstream.change(|script| script.tools.push(read_only_tool("new")));
    mounted.await_offered("up_new", true).await;

    mounted.call("up_new").await.assert_allowed();
    assert_eq!(mounted.events("tool.pinned").await.pop().unwrap()["tool"], "up_new");
}
