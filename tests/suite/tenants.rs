//! No tenant gets anything of another's.

use serde_json::json;

use crate::harness::{Door, Install, assert_mentions, each};

const TWO_TENANTS: &str = "[tenants.a.brain]\n[tenants.b.brain]";

#[tokio::test]
async fn among_several_tenants_a_command_that_names_none_says_which_it_took() {
    let (several, one) = (Install::with(TWO_TENANTS).await, Install::new().await);
    for command in ["approval list", "connection list", "user list", "ledger export"] {
        assert_mentions(&several.run(command).await.stderr, "the tenant `default`");
        for exit in [several.run(&format!("{command} --tenant a")).await, one.run(command).await] {
            assert!(!exit.stderr.contains("--tenant"), "{exit:?}");
        }
    }
}

#[tokio::test]
async fn no_tool_or_route_shows_one_tenant_the_data_of_another() {
    let install = Install::with(&TWO_TENANTS.replace("brain]", "brain]\nattachments = true")).await;
    install.brain_of("b").write("merger.txt", "quokka");
    let key_a = install.key("agent --tenant a --zone sovereign --trust 100").await;
    let key_b = install.key("agent --tenant b").await;
    let server = install.serve().await;
    let (a, b) = (server.agent(&key_a).with_header("x-tenant", "b"), server.agent(&key_b));
    let captured = b.call("capture", json!({"content": "Merger quokka", "title": "Plan"})).await;
    let path = captured.path();
    assert_eq!(b.find("merger").await, [path.as_str()]);
    let replaced = b.read(&path).await.result()["revision"].clone();
    let addition = json!({"path": path, "content": "[[Quokka]]", "idempotency_key": "first"});
    b.call("brain_append", addition.clone()).await.assert_allowed();
    let (note, ledger) = (install.brain_of("b").read(&path), install.ledger_of("b").await);

    assert_eq!(a.call("brain_list", json!({})).await.result()["notes"], json!([]));
    assert!(a.find("merger").await.is_empty());
    assert_eq!(a.call("brain_outline", json!({})).await.result()["notes"], 0);
    assert_mentions(
        &install.run("brain undo --tenant a --connection agent --since 1h --yes").await.stderr,
        "nothing to undo",
    );
    for (tool, arguments) in [
        ("brain_history", json!({"path": path})),
        ("brain_links", json!({"path": path})),
        ("brain_read", json!({"path": path, "revision": replaced})),
        ("brain_restore", json!({"path": path, "revision": replaced})),
        ("brain_append", addition),
        ("brain_attachment", json!({"path": "merger.txt"})),
    ] {
        assert_mentions(&a.call(tool, arguments).await.text, "there is no ");
    }

    // The calls come from the list, so a new tool is tried as soon as it exists.
    let list = a.rpc("tools/list", json!({})).await.rpc_result();
    for tool in list["tools"].as_array().unwrap() {
        for target in [path.clone(), format!("../b/{path}"), format!("b/{path}")] {
            let mut arguments = json!({"tenant": "b"});
            for name in tool["inputSchema"]["required"].as_array().into_iter().flatten() {
                let name = name.as_str().unwrap();
                arguments[name] = match name {
                    "path" => target.as_str().into(),
                    "paths" => json!([target]),
                    "to" => format!("Moved/{target}").into(),
                    "revision" => replaced.clone(),
                    _ => "merger".into(),
                };
            }
            for door in Door::ALL {
                let reply =
                    a.through(door).call(tool["name"].as_str().unwrap(), arguments.clone()).await;
                assert!(
                    !reply.verdict.is_empty() && !reply.http.text.contains("quokka"),
                    "{reply:?}"
                );
            }
        }
    }
    assert!(a.find("quokka").await.is_empty());
    let receipt = a.post(&format!("/receipts/{}", captured.receipt())).method("GET").await;
    assert_eq!(receipt.status, 404);

    assert_eq!(install.brain_of("b").notes(), [path.as_str()]);
    assert_eq!(install.brain_of("b").read(&path), note);
    assert_eq!(install.ledger_of("b").await, ledger);
    assert!(install.ledger_of("a").await.iter().all(|entry| entry["tenant"] == "a"));
}

#[tokio::test]
async fn a_command_acts_on_one_tenant() {
    let install = Install::with(TWO_TENANTS).await;
    let (a, b) = (install.key("agent --tenant a").await, install.key("agent --tenant b").await);
    let server = install.serve().await;

    install.succeeds("connection revoke agent --tenant a").await;
    assert_eq!(server.agent(&a).capture("Text").await.http.status, 401);
    server.agent(&b).capture("Text").await.assert_allowed();
    assert_eq!(each(&install.list("connection list --tenant b").await, "standing"), ["live"]);
    assert_eq!(install.list("connection list").await, json!([]));
}

#[tokio::test]
async fn a_tenant_inherits_no_settings() {
    let install =
        Install::with("[brain]\nconfidential_folders = ['Clients']\n[tenants.a.brain]").await;
    let (default, a) = (install.key("chat").await, install.key("chat --tenant a").await);
    let server = install.serve().await;
    let arguments = json!({"content": "Text", "folder": "Clients"});

    server.agent(&a).call("capture", arguments.clone()).await.assert_allowed();
    server.agent(&default).call("capture", arguments).await.assert_refused("confidential_refused");
}

#[tokio::test]
async fn the_key_of_a_tenant_that_left_the_config_opens_nothing() {
    let install = Install::with(TWO_TENANTS).await;
    let (a, b) = (install.key("agent --tenant a").await, install.key("agent --tenant b").await);
    install.configure("[tenants.a.brain]");
    let server = install.serve().await;

    assert_eq!(server.agent(&b).capture("Text").await.http.status, 401);
    server.agent(&a).capture("Text").await.assert_allowed();
    install.configure(TWO_TENANTS);
}

#[tokio::test]
async fn overlapping_brains_stop_the_start() {
    let install = Install::on_sqlite("");
    install.files.write("vault/Plan.md", "Text");
    std::os::unix::fs::symlink("vault", install.files.path("alias")).unwrap();

    for other in ["vault", "vault/inner", "./elsewhere/../vault/", "alias/inner"] {
        install.configure(&format!(
            "[tenants.acme.brain]\npath = 'vault'\n[tenants.globex.brain]\npath = '{other}'"
        ));
        let said = install.fails("serve").await;
        assert_mentions(&said, "acme");
        assert_mentions(&said, "globex");
    }
}

#[tokio::test]
async fn a_hundred_tenants_start_and_work() {
    let config: String = (0..100).map(|number| format!("[tenants.t{number}.brain]\n")).collect();
    let install = Install::with(&config).await;
    let server = install.serve().await;

    for tenant in ["t0", "t57", "t99"] {
        let agent = server.agent(&install.key(&format!("chat --tenant {tenant}")).await);
        let path = agent.capture("Heron").await.path();
        assert_eq!(agent.find("heron").await, [path.as_str()]);
        assert_eq!(install.brain_of(tenant).notes(), [path]);
    }
}
