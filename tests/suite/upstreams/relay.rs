//! An upstream's sampling and elicitation, on their way to the caller of the call that asked.

use serde_json::{Value, json};

use super::real_servers::{call, command};
use crate::harness::{Install, Mounted, NodeServer, OfficialClient, assert_mentions, each};

pub const RELAY: &str = "relay = ['elicitation', 'sampling']\n";

pub fn answers() -> Value {
    json!({
        "sampling/createMessage": {"role": "assistant", "model": "m", "content": {"type": "text", "text": "quokka"}},
        "elicitation/create": {"action": "accept", "content": {"name": "wombat"}},
    })
}

async fn run(
    client: OfficialClient,
    mounted: &Mounted,
    key: &str,
    steps: Value,
    answers: Value,
) -> Value {
    let url = format!("{}/mcp", mounted.server.url());
    client.take(json!({"url": url, "token": key, "steps": steps, "answers": answers})).await
}

#[tokio::test]
#[ignore = "needs Node and the packages in tests/interop"]
async fn a_client_of_either_era_answers_a_server_of_either_era_and_the_ledger_has_no_content() {
    let modern = NodeServer::conformance_upstream().await;
    let config = format!(
        "[upstreams.old]\ncommand = {}\n{RELAY}{}\n{RELAY}",
        command("server-everything", "stdio"),
        modern.mounted()
    );
    let mounted = Mounted::on(Install::with(&config).await, "old_trigger-sampling-request").await;
    mounted.install.succeeds("connection set chat --trust 100").await;
    let prompt = json!({"prompt": "numbat"});
    let steps = json!([
        call("old_trigger-sampling-request", prompt.clone()),
        call("old_trigger-elicitation-request", json!({})),
        call("test_sampling", prompt),
        call("test_elicitation", json!({})),
    ]);

    for client in [OfficialClient::TypeScriptV1, OfficialClient::TypeScriptV2Modern] {
        let report = run(client, &mounted, &mounted.key, steps.clone(), answers()).await;
        for (at, answer) in ["quokka", "wombat", "quokka", "wombat"].into_iter().enumerate() {
            assert_mentions(&report["results"][at]["result"].to_string(), answer);
        }
    }

    let asked = each(&mounted.events("upstream.asked").await.into(), "method");
    // Between two of the newer era, each round is a call of its own.
    assert_eq!(asked, ["sampling/createMessage", "elicitation/create"].repeat(3));
    for content in ["quokka", "wombat", "numbat"] {
        mounted.install.assert_stored_nowhere(content).await;
    }
}

#[tokio::test]
#[ignore = "needs Node and the packages in tests/interop"]
async fn nothing_is_asked_that_relay_does_not_name_or_the_client_cannot_answer() {
    let upstream = NodeServer::conformance_upstream().await;
    let config = upstream.mounted() + "\ndefault_risk = 'read'\nrelay = ['elicitation']";
    let mounted = Mounted::offering("test_sampling", &config).await;

    for client in [OfficialClient::TypeScriptV1, OfficialClient::TypeScriptV2Modern] {
        for (tool, answers) in [("test_sampling", answers()), ("test_elicitation", json!({}))] {
            let report =
                run(client, &mounted, &mounted.key, json!([call(tool, json!({}))]), answers).await;
            let outcome = &report["results"][0];
            assert!(
                report["asked"].is_null()
                    && (outcome["error"].is_object() || outcome["result"]["isError"] == true),
                "{report}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs Node and the packages in tests/interop"]
async fn two_callers_of_one_server_are_each_asked_only_their_own_questions() {
    let config = format!(
        "[upstreams.old]\ncommand = {}\nisolation = 'connection'\n{RELAY}",
        command("server-everything", "stdio")
    );
    let mounted = Mounted::offering("old_trigger-sampling-request", &config).await;

    let asks = async |name: &str| {
        let key = mounted.install.key(&format!("{name} --trust 100")).await;
        let mut step = call("old_trigger-sampling-request", json!({"prompt": name}));
        step["at_once"] = 5.into();
        let report =
            run(OfficialClient::TypeScriptV1, &mounted, &key, json!([step]), answers()).await;
        let asked = report["asked"].as_array().unwrap();
        assert!(
            asked.len() == 5 && asked.iter().all(|it| it.to_string().contains(name)),
            "{report}"
        );
    };

    tokio::join!(asks("heron"), asks("egret"));
}
