use crate::harness::{FakeUpstream, Mounted, Script, assert_mentions};

#[tokio::test]
async fn awkward_names_become_valid_reach_their_tool_and_stay_when_an_upstream_is_added() {
    let long = "a".repeat(100);
    let mut names = ["read", "fs:list.all", "読む", &format!("{long}1"), &format!("{long}2")]
        .map(str::to_owned);
    let upstream = FakeUpstream::with(Script::with_tools(&names));
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;

    let offered = mounted.offered("up_").await;
    let valid = regex::Regex::new("^[A-Za-z0-9_-]{1,64}$").unwrap();
    for name in &offered {
        assert!(valid.is_match(name), "{name}");
        mounted.call(name).await.assert_allowed();
    }
    let calls = upstream.calls();
    let mut called: Vec<_> =
        calls.iter().map(|call| call.json["params"]["name"].as_str().unwrap()).collect();
    called.sort_unstable();
    names.sort_unstable();
    assert_eq!(called, names);

    mounted.install.configure(&(upstream.config("another") + &upstream.config("up")));
    let mounted = mounted.restart().await;
    mounted.await_offered("another_read", true).await;
    assert_eq!(mounted.offered("up_").await, offered);
}

#[tokio::test]
async fn a_name_that_two_upstreams_claim_reaches_neither_and_is_reported() {
    let one = FakeUpstream::with(Script::with_tools(["both", "first"]));
    let two = FakeUpstream::with(Script::with_tools(["both", "second"]));
    let config = one.config("one") + "prefix = 'x_'\n" + &two.config("two") + "prefix = 'x_'";
    let mounted = Mounted::offering("x_first", &config).await;
    mounted.await_offered("x_second", true).await;

    assert_eq!(mounted.offered("x_").await, ["x_first", "x_second"]);
    assert_eq!(mounted.call("x_both").await.http.rpc_error().1, -32602);
    mounted.await_log("`x_both` is not served").await;
    assert_mentions(&mounted.install.fails("check").await, "x_both");
}

#[tokio::test]
async fn no_upstream_can_pose_as_an_approval_or_a_built_in_tool() {
    let deciding = ["approve", "authorize", "human_decision"];
    let upstream =
        FakeUpstream::with(Script::with_tools(deciding.iter().chain(&["capture", "read"])));
    let mounted = Mounted::offering("read", &(upstream.config("up") + "prefix = ''")).await;
    mounted.install.succeeds("connection grant chat * --allow --autonomy-floor 0").await;

    for name in deciding {
        assert!(mounted.offered(name).await.is_empty());
        mounted.call(name).await.assert_refused("forbidden_tool");
    }
    let path = mounted.agent.capture("Text").await.path();
    assert_eq!(mounted.install.brain().notes(), [path]);
    assert!(upstream.calls().is_empty());
    mounted.await_log("the name is reserved").await;
}
