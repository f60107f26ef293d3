use std::collections::BTreeSet;

use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use crate::harness::{FakeUpstream, Mounted, Script, eventually, read_only_tool};

const POLICY: &str = "
    [[tools]]\nmatch = 'up_banned'\nforbidden = true
    [[tools]]\nmatch = 'up_secret'\nclassification = 'confidential'
    [[tools]]\nmatch = 'up_read'\nmax_calls_per_hour = 1
    [[rules]]\nname = 'dot'\nmatch = 'up_*'\nwhen = 'has(args.path) && args.path == \".env\"'\nthen = 'refuse'
    [[rules]]\nname = 'big'\nmatch = 'up_write'\nwhen = 'args.n > 5'\nthen = 'require_approval'";

#[tokio::test]
async fn explain_foretells_the_verdict_of_the_real_call_and_runs_nothing() {
    let mut script = Script::default();
    script.tools.extend(["banned", "secret"].map(read_only_tool));
    let upstream = FakeUpstream::with(script);
    let mounted = Mounted::offering("up_read", &(upstream.config("up") + POLICY)).await;
    upstream.change(|script| script.tools.extend([read_only_tool("new")]));
    eventually("the new tool is seen", async || {
        mounted.agent.tools().await;
        mounted.server.stderr().contains("up_new")
    })
    .await;
    let callers = [
        ("chat", mounted.agent.clone()),
        ("laptop", mounted.caller("laptop --zone sovereign --trust 90").await),
        ("timid", mounted.caller("timid --trust 10").await),
        ("viewer", mounted.caller("viewer --scopes mcp:service").await),
    ];
    mounted.install.succeeds("connection grant timid up_{read,secret} --deny").await;
    mounted.install.succeeds("connection grant chat up_delete --autonomy-floor 0").await;
    let tools = ["read", "read", "write", "delete", "banned", "secret", "secret", "new"];
    let arguments =
        [json!({}), json!({"n": 1}), json!({"n": 9}), json!({"path": ".env"}), json!({"path": 1})];

    let (mut random, mut verdicts) = (StdRng::seed_from_u64(7), Vec::new());
    for _ in 0..60 {
        let (name, agent) = callers.choose(&mut random).unwrap();
        let tool = format!("up_{}", tools.choose(&mut random).unwrap());
        let arguments = arguments.choose(&mut random).unwrap();
        let explained = mounted.install.run(&format!("explain {name} {tool} {arguments}")).await;
        let verdict = agent.call(&tool, arguments.clone()).await.verdict;
        let expected = format!("verdict: {verdict}");
        assert_eq!(
            explained.stdout.lines().last(),
            Some(&*expected),
            "{name} {tool} {arguments}: {explained:?}"
        );
        verdicts.push(verdict);
    }
    let met: BTreeSet<_> = verdicts.iter().collect();
    assert_eq!(met.len(), 10, "every check should have had its say: {met:?}");
    let allowed = verdicts.iter().filter(|verdict| *verdict == "allowed").count();
    assert_eq!(
        (upstream.calls().len(), mounted.events("call.allowed").await.len()),
        (allowed, allowed)
    );
}
