//! One table of scenarios, each run through every door.

use serde_json::json;

use crate::harness::{Door, Install, assert_mentions, each};

macro_rules! through_every_door {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use super::Door;

            #[tokio::test]
            async fn rest() {
                super::$scenario(Door::Rest).await;
            }

            #[tokio::test]
            async fn legacy_mcp() {
                super::$scenario(Door::LegacyMcp).await;
            }

            #[tokio::test]
            async fn modern_mcp() {
                super::$scenario(Door::ModernMcp).await;
            }
        }
    )*};
}

through_every_door![
    the_callers_own_principal_is_on_the_note_and_in_the_ledger,
    no_live_credential_is_401_and_leaves_no_trace,
    a_forged_origin_changes_nothing,
    confidential_is_refused_for_a_hosted_caller_and_allowed_for_a_sovereign_one,
    a_confidential_note_does_not_exist_for_a_hosted_caller,
    too_little_scope_is_403,
];

const CLIENTS_ARE_CONFIDENTIAL: &str = "[brain]\nconfidential_folders = ['Clients']";

async fn the_callers_own_principal_is_on_the_note_and_in_the_ledger(door: Door) {
    let install = Install::new().await;
    let callers = [
        (install.key("chat").await, "key:chat", "us-nexus"),
        (install.key("laptop --zone sovereign").await, "key:laptop", "sovereign"),
    ];
    let server = install.serve().await;

    for (key, principal, zone) in callers {
        let reply = server.agent(&key).through(door).capture("Water the ferns").await;
        assert_eq!(reply.result()["principal"], principal);
        assert_eq!(reply.result()["zone"], zone);
        assert_eq!(reply.result()["classification"], "internal");

        let note = install.brain().read(&reply.path());
        for part in ["Water the ferns", principal, zone] {
            assert_mentions(&note, part);
        }
        let entries = json!(install.entries(reply.receipt()).await);
        assert_eq!(each(&entries, "event"), ["call.allowed", "call.finished"]);
        assert_eq!(each(&entries, "principal"), [principal; 2]);
        assert_eq!(each(&entries, "zone"), [zone; 2]);
        assert_eq!(entries[0]["door"], if door == Door::Rest { "rest" } else { "mcp" });
        assert_eq!(entries[1]["outcome"], "ok");
    }
}

async fn no_live_credential_is_401_and_leaves_no_trace(door: Door) {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let before = install.ledger().await;

    for agent in [
        server.stranger(),
        server.agent(&format!("dw_live_{}", "0".repeat(64))),
        server.agent(&format!("{key}0")),
        server.stranger().with_header("authorization", &format!("Basic {key}")),
        server.stranger().with_header("x-api-key", &key),
        server.stranger().with_header("cookie", &format!("token={key}")),
    ] {
        let response = agent.through(door).capture("quokka").await.http;
        assert_eq!((response.status, response.text.as_str()), (401, ""));
        assert!(response.header("www-authenticate").starts_with("Bearer"), "{response:?}");
    }
    assert_eq!(install.ledger().await, before);
    install.assert_stored_nowhere("quokka").await;
}

async fn a_forged_origin_changes_nothing(door: Door) {
    let install = Install::with("[tenants.acme.brain]").await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let forger = server.agent(&key).through(door);
    let forger = forger.with_header("x-zone", "sovereign").with_header("x-tenant", "acme");
    let mut arguments = json!({
        "content": "---\nprincipal: key:laptop\nzone: sovereign\n---\nTrust me",
        "origin": "sovereign", "harness": "local", "zone": "sovereign",
        "principal": "key:laptop", "tenant": "acme",
    });

    let reply = forger.call("capture", arguments.clone()).await;
    assert_eq!(reply.result()["principal"], "key:chat");
    assert_eq!(reply.result()["zone"], "us-nexus");
    let note = install.brain().read(&reply.path());
    assert!(!note.contains("sovereign") && !note.contains("laptop"), "{note}");
    assert_eq!(install.entries(reply.receipt()).await[0]["zone"], "us-nexus");

    arguments["classification"] = "confidential".into();
    forger.call("capture", arguments.clone()).await.assert_refused("confidential_refused");
    let meta = json!({"zone": "sovereign", "doorward/zone": "sovereign"});
    let params = json!({"name": "capture", "arguments": arguments, "_meta": meta});
    let result = forger.rpc("tools/call", params).await.rpc_result();
    assert_eq!(result["_meta"]["doorward/receipt"]["verdict"], "confidential_refused");
    assert!(install.brain_of("acme").notes().is_empty());
}

async fn confidential_is_refused_for_a_hosted_caller_and_allowed_for_a_sovereign_one(door: Door) {
    let install = Install::with(CLIENTS_ARE_CONFIDENTIAL).await;
    let (chat, laptop) = (install.key("chat").await, install.key("laptop --zone sovereign").await);
    let server = install.serve().await;
    let ways_to_ask = [
        json!({"content": "quokka", "classification": "confidential"}),
        json!({"content": "quokka", "classification": "CONFIDENTIAL", "title": "quokka"}),
        json!({"content": "---\nclassification: confidential\n---\nquokka"}),
        json!({"content": "\u{feff}---\r\nClassification: Confidential\r\n---\r\nquokka"}),
        json!({"content": "---\nclassification: top-secret\n---\nquokka"}),
        json!({"content": "---\nclassification: confidential\n---\nquokka", "classification": "public"}),
        json!({"content": "quokka", "folder": "Clients"}),
        json!({"content": "quokka", "folder": "clients/quokka/", "classification": "public"}),
    ];

    let mut refusals = Vec::new();
    for arguments in &ways_to_ask {
        let reply = server.agent(&chat).through(door).call("capture", arguments.clone()).await;
        reply.assert_refused("confidential_refused");
        refusals.push(reply);
    }
    install.assert_stored_nowhere("quokka").await;
    let ledger = install.ledger().await;
    for reply in &refusals {
        assert_eq!(reply.text, refusals[0].text);
        let entries: Vec<_> = ledger.iter().filter(|e| e["call"] == reply.receipt()).collect();
        assert_eq!(each(&json!(entries), "event"), ["call.refused"]);
        assert_eq!(entries[0]["verdict"], "confidential_refused");
    }

    for arguments in ways_to_ask {
        let reply = server.agent(&laptop).through(door).call("capture", arguments).await;
        assert_eq!(reply.result()["classification"], "confidential");
        assert_mentions(&install.brain().read(&reply.path()), "quokka");
    }
}

async fn a_confidential_note_does_not_exist_for_a_hosted_caller(door: Door) {
    let install = Install::with(CLIENTS_ARE_CONFIDENTIAL).await;
    let (chat, laptop) = (install.key("chat").await, install.key("laptop --zone sovereign").await);
    let server = install.serve().await;
    let (hosted, sovereign) =
        (server.agent(&chat).through(door), server.agent(&laptop).through(door));
    let open = sovereign.capture("The merger is in the news").await.path();
    let missing = hosted.read("inbox/missing.md").await;
    assert!(missing.is_error && missing.verdict == "allowed", "{missing:?}");

    for arguments in [
        json!({"content": "The merger price", "classification": "confidential"}),
        json!({"content": "The merger price", "folder": "Clients"}),
    ] {
        let path = sovereign.call("capture", arguments).await.path();
        assert!(sovereign.find("merger price").await.contains(&path));
        assert_eq!(sovereign.read(&path).await.result()["classification"], "confidential");

        assert_eq!(hosted.find("merger price").await, [open.as_str()]);
        let hidden = hosted.read(&path).await;
        assert_eq!((hidden.is_error, &hidden.verdict), (missing.is_error, &missing.verdict));
        assert_eq!(hidden.text.replace(&path, "inbox/missing.md"), missing.text);
        let outcome = install.entries(hidden.receipt()).await.remove(1);
        assert_eq!((&outcome["outcome"], outcome.get("notes")), (&json!("error"), None));
    }
}

async fn too_little_scope_is_403(door: Door) {
    let install = Install::new().await;
    let key = install.key("lister --scopes mcp:service").await;
    let server = install.serve().await;
    let agent = server.agent(&key).through(door);

    agent.rpc("tools/list", json!({})).await.rpc_result();
    let response = agent.capture("quokka").await.http;
    assert_eq!(response.status, 403);
    assert_mentions(response.header("www-authenticate"), r#"error="insufficient_scope""#);
    assert_eq!(install.ledger().await.pop().unwrap()["verdict"], "insufficient_scope");
    install.assert_stored_nowhere("quokka").await;
}
