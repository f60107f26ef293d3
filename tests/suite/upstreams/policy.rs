//! Trust, overrides, grants, rules and classification. A refused call never reaches the upstream.

use serde_json::json;

use crate::harness::{Agent, FakeUpstream, Install, Mounted, assert_mentions, each, eventually};

const HELD: &str = "approval_required";

/// For `up_read`, `up_write` and `up_delete`.
async fn verdicts(agent: &Agent) -> [String; 3] {
    let verdict = async |tool| agent.call(tool, json!({})).await.verdict;
    [verdict("up_read").await, verdict("up_write").await, verdict("up_delete").await]
}

#[tokio::test]
async fn a_tools_risk_sets_the_trust_that_it_needs() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;

    for (trust, expected) in
        [(49, ["allowed", HELD, HELD]), (50, ["allowed", "allowed", HELD]), (80, ["allowed"; 3])]
    {
        mounted.install.succeeds(&format!("connection set chat --trust {trust}")).await;
        assert_eq!(verdicts(&mounted.agent).await, expected, "at trust {trust}");
    }
    assert_eq!(upstream.calls().len(), 6);
}

#[tokio::test]
async fn a_tool_without_annotations_is_destructive_unless_the_config_says_otherwise() {
    let upstream = FakeUpstream::new();
    upstream.change(|script| script.tools[0]["annotations"] = json!({}));
    let config = upstream.config("up") + &upstream.config("mild") + "default_risk = 'write'";
    let mounted = Mounted::offering("up_read", &config).await;

    mounted.await_working("mild_read").await;
    assert_eq!(mounted.call("up_read").await.verdict, HELD);
}

#[tokio::test]
async fn the_last_override_wins_and_no_grant_or_trust_undoes_a_ban_or_a_required_approval() {
    let upstream = FakeUpstream::new();
    let overrides = "
        [[tools]]\nmatch = 'up_*'\nrequires_approval = true
        [[tools]]\nmatch = 'up_delete'\nforbidden = true
        [[tools]]\nmatch = 'up_{read,delete}'\nrequires_approval = false\nforbidden = false";
    let mounted = Mounted::offering("up_read", &(upstream.config("up") + overrides)).await;
    mounted.install.succeeds("connection set chat --trust 100 --zone sovereign").await;
    mounted.install.succeeds("connection grant chat * --allow --autonomy-floor 0").await;

    assert_eq!(verdicts(&mounted.agent).await, ["allowed", HELD, "forbidden_tool"]);
    assert_eq!(mounted.offered("up_").await, ["up_read", "up_write"]);
    assert_eq!(upstream.calls().len(), 1);
}

#[tokio::test]
async fn a_grant_binds_one_connection_from_its_next_request_until_it_is_cleared() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    let ungranted = ["allowed", "allowed", HELD];
    mounted.install.succeeds("connection grant chat up_* --deny").await;
    mounted.install.succeeds("connection grant chat up_delete --allow --autonomy-floor 55").await;

    assert_eq!(verdicts(&mounted.agent).await, ["not_granted", "not_granted", "allowed"]);
    assert_eq!(mounted.offered("up_").await, ["up_delete"]);
    assert_eq!(verdicts(&mounted.caller("other").await).await, ungranted);
    for glob in ["up_*", "up_delete"] {
        mounted.install.succeeds(&format!("connection grant chat {glob} --clear")).await;
    }
    assert_eq!(verdicts(&mounted.agent).await, ungranted);
    assert_eq!(mounted.events("connection.changed").await.len(), 4);
}

#[tokio::test]
async fn rules_refuse_or_call_for_a_human_and_the_ledger_names_them() {
    let upstream = FakeUpstream::new();
    let rules = r#"
        [[rules]]
        name = "no-dotfiles"
        match = "up_*"
        when = 'has(args.path) && args.path.contains("/.")'
        then = "refuse"
        [[rules]]
        name = "large"
        match = "up_write"
        when = 'args.size > 100'
        then = "require_approval""#;
    let mounted = Mounted::offering("up_read", &(upstream.config("up") + rules)).await;
    let call = async |tool, arguments| mounted.agent.call(tool, arguments).await;

    let refused = call("up_read", json!({"path": "heron/.env"})).await;
    refused.assert_refused("rule_refused");
    assert_mentions(&refused.text, "no-dotfiles");
    assert_eq!(mounted.install.entries(refused.receipt()).await[0]["rule"], "no-dotfiles");
    assert_eq!(call("up_write", json!({"size": 101})).await.verdict, HELD);
    call("up_write", json!({"size": "heron"})).await.assert_refused("rule_refused");
    let invalid = call("up_write", json!({"size": 1, "path": 7})).await;
    invalid.assert_refused("invalid_arguments");
    assert_eq!(mounted.install.entries(invalid.receipt()).await[0].get("rule"), None);
    call("up_write", json!({"size": 100})).await.assert_allowed();
    assert_eq!(upstream.calls().len(), 1);
    mounted.install.assert_stored_nowhere("heron").await;
}

#[tokio::test]
async fn a_rule_judges_the_decoded_argument_that_the_upstream_would_get() {
    let upstream = FakeUpstream::new();
    upstream.change(|script| {
        script.tools[0]["inputSchema"]["properties"]["n"] = json!({"type": "integer"})
    });
    let rule = "[[rules]]\nname = 'few'\nmatch = '*'\nwhen = 'args.n == 9'\nthen = 'refuse'";
    let mounted = Mounted::offering("up_read", &(upstream.config("up") + rule)).await;

    mounted.agent.call("up_read", json!({"n": "9"})).await.assert_refused("rule_refused");
    assert_eq!(mounted.agent.call("up_read", json!({"n": "8"})).await.text, r#"{"n":8}"#);
}

#[tokio::test]
async fn a_rule_that_does_not_compile_stops_the_start() {
    let rule = "[[rules]]\nname = 'slip'\nmatch = '*'\nwhen = 'args.path =='\nthen = 'refuse'";
    let install = Install::with(rule).await;
    install.skip_final_verification();
    assert_mentions(&install.fails("serve").await, "not a CEL expression");
}

#[tokio::test]
async fn all_of_a_confidential_upstream_is_closed_to_a_hosted_caller() {
    let upstream = FakeUpstream::new();
    let install = Install::with(&(upstream.config("up") + "classification = 'confidential'")).await;
    let mounted = Mounted::on(install, "capture").await;
    let (hosted, local) = (&mounted.agent, mounted.caller("laptop --zone sovereign").await);
    eventually("it is mounted", async || !local.call("up_read", json!({})).await.is_error).await;
    mounted.install.succeeds("connection grant chat * --allow --autonomy-floor 0").await;

    assert_eq!(verdicts(hosted).await, ["confidential_refused"; 3]);
    assert!(mounted.offered("up_").await.is_empty());
    for (method, member) in [
        ("resources/list", "resources"),
        ("resources/templates/list", "resourceTemplates"),
        ("prompts/list", "prompts"),
    ] {
        assert_eq!(hosted.rpc(method, json!({})).await.rpc_result()[member], json!([]));
        assert_eq!(each(&local.rpc(method, json!({})).await.rpc_result()[member], "name").len(), 1);
    }
    let completion = json!({"ref": {"type": "ref/prompt", "name": "up_greet"}, "argument": {"name": "who", "value": ""}});
    for (method, params) in [
        ("resources/read", json!({"uri": "fake://plan"})),
        ("prompts/get", json!({"name": "up_greet"})),
        ("completion/complete", completion),
    ] {
        let error = hosted.rpc(method, params).await.json()["error"].take();
        assert_eq!(error["data"]["doorward/receipt"]["verdict"], "confidential_refused", "{error}");
        assert!(upstream.admitted(method).is_empty());
    }
    assert_eq!(upstream.calls().len(), 1);
}

#[tokio::test]
async fn all_tenants_binds_a_tenant_whatever_its_own_config_says() {
    let upstream = FakeUpstream::new();
    let acme = upstream.config("up").replace("[upstreams", "[tenants.acme.upstreams");
    let policy = "
        [[tenants.acme.tools]]\nmatch = '*'\nrisk = 'read'\nrequires_approval = false\nforbidden = false
        [[all_tenants.tools]]\nmatch = '*_delete'\nforbidden = true
        [[all_tenants.tools]]\nmatch = '*_write'\nrisk = 'destructive'
        [[all_tenants.rules]]\nname = 'no-paths'\nmatch = '*'\nwhen = 'has(args.path)'\nthen = 'refuse'";
    let mounted = Mounted::offering("capture", &(acme + policy)).await;
    let agent = mounted.caller("chat --tenant acme").await;
    eventually("it is mounted", async || agent.tools().await.contains(&"up_read".into())).await;

    assert_eq!(verdicts(&agent).await, ["allowed", HELD, "forbidden_tool"]);
    agent.call("up_read", json!({"path": "a"})).await.assert_refused("rule_refused");
    assert_eq!(mounted.call("up_read").await.http.rpc_error().1, -32602, "another tenant's tool");
}
