//! Bad input gets an error that names the cause, and changes nothing.

use serde_json::json;

use crate::harness::{Door, Install, assert_mentions};

#[tokio::test]
async fn json_that_cannot_be_read_in_one_way_is_400_and_never_becomes_a_call() {
    let install = Install::with("[limits]\njson_values = 500").await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let before = install.ledger().await;
    let nested = format!(r#"{{"content":{}{}}}"#, "[".repeat(101), "]".repeat(101));
    let wide = json!({"content": "a", "tags": vec!["t"; 500]}).to_string();

    for door in Door::ALL {
        for (arguments, cause) in [
            (r#"{"content": "a""#, "malformed"),
            (r#"{"content": "a",}"#, "malformed"),
            ("", "malformed"),
            (
                r#"{"content":"a","classification":"confidential","classification":"public"}"#,
                "duplicate",
            ),
            (r#"{"content":"a","c\u006fntent":"b"}"#, "duplicate"),
            (&nested, "json_depth"),
            (&"[".repeat(100_000), "json_depth"),
            (&wide, "json_values"),
        ] {
            let response =
                server.agent(&key).through(door).call_request("capture", arguments).await;
            assert_eq!(response.status, 400, "{door:?}: {response:?}");
            assert_mentions(&response.text, cause);
        }
        let request = server.agent(&key).through(door).call_request("capture", "{}");
        let response = request.body(&b"{\"content\":\"caf\xe9\"}"[..]).await;
        assert_eq!(response.status, 400);
        assert_mentions(&response.text, "UTF-8");
    }
    assert_eq!(install.ledger().await, before);
    assert!(install.brain().notes().is_empty());
}

#[tokio::test]
async fn a_body_over_the_limit_is_413_whether_or_not_it_declares_its_length() {
    let install = Install::with("[limits]\nrequest_bytes = 4096").await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let arguments = json!({"content": "a".repeat(4096)}).to_string();

    for door in Door::ALL {
        let agent = server.agent(&key).through(door);
        let chunks = futures_util::stream::iter([std::io::Result::Ok(arguments.clone())]);
        for request in [
            agent.call_request("capture", &arguments),
            agent.call_request("capture", "{}").body(reqwest::Body::wrap_stream(chunks)),
        ] {
            let response = request.await;
            assert_eq!(response.status, 413, "{door:?}");
            assert_mentions(&response.text, "request_bytes");
        }
    }
    assert!(install.brain().notes().is_empty());
}

#[tokio::test]
async fn wrong_arguments_are_refused_by_name() {
    let install = Install::with("[limits]\nnote_bytes = 2048").await;
    let key = install.key("laptop --zone sovereign").await;
    let server = install.serve().await;

    for door in Door::ALL {
        for (arguments, cause) in [
            (json!({"content": "quokka", "clasification": "confidential"}), "clasification"),
            (json!({"content": "quokka", "classification": "secret"}), "confidential"),
            (json!({"title": "quokka"}), "content"),
            (json!({"content": " \n"}), "content"),
            (json!({"content": ["quokka"]}), "content"),
            (json!({"content": "quokka", "tags": [1]}), "tags"),
            (json!({"content": "quokka ".repeat(300)}), "note_bytes"),
        ] {
            let reply = server.agent(&key).through(door).call("capture", arguments).await;
            reply.assert_refused("invalid_arguments");
            assert_mentions(&reply.text, cause);
        }
    }
    install.assert_stored_nowhere("quokka").await;
}

#[tokio::test]
async fn no_path_leads_out_of_the_brain() {
    let install = Install::with("[brain]\npath = 'vault'").await;
    install.files.write("outside/secret.md", "wombat");
    install.files.write("vault/.obsidian/secret.md", "wombat");
    install.files.write("vault/secret.txt", "wombat");
    let key = install.key("laptop --zone sovereign").await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    let outside = install.files.path("outside").display().to_string();

    for folder in ["../outside", "inbox/../../outside", &outside, "..\\outside", ".obsidian", "a\0"]
    {
        for door in Door::ALL {
            let arguments = json!({"content": "quokka", "folder": folder});
            agent
                .through(door)
                .call("capture", arguments)
                .await
                .assert_refused("invalid_arguments");
        }
        agent.read(&format!("{folder}/secret.md")).await.assert_refused("invalid_arguments");
    }
    // It could be the name of a note, as `Node.js` is.
    assert_eq!(agent.read("secret.txt").await.text, agent.read("absent.txt").await.text);
    assert!(agent.read("secret.txt").await.is_error);
    install.assert_stored_nowhere("quokka").await;
}

#[tokio::test]
async fn a_symbolic_link_is_not_followed() {
    let install = Install::with("[brain]\npath = 'vault'").await;
    install.files.write("outside/secret.md", "wombat");
    install.files.write("vault/plain.md", "wombat");
    for (link, target) in [("vault/linked", "outside"), ("vault/link.md", "outside/secret.md")] {
        std::os::unix::fs::symlink(install.files.path(target), install.files.path(link)).unwrap();
    }
    let key = install.key("laptop --zone sovereign").await;
    let server = install.serve().await;
    let agent = server.agent(&key);

    assert_eq!(agent.await_found("wombat").await, ["plain.md"]);
    for path in ["link.md", "linked/secret.md"] {
        let reply = agent.read(path).await;
        assert!(reply.is_error && !reply.text.contains("wombat"), "{reply:?}");
    }
    assert!(agent.call("capture", json!({"content": "quokka", "folder": "linked"})).await.is_error);
    install.assert_stored_nowhere("quokka").await;
}

#[tokio::test]
async fn a_title_cannot_add_keys_to_the_front_matter() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);

    let title = "../x\nzone: sovereign\nclassification: public\n---\n";
    let path = agent.call("capture", json!({"content": "Text", "title": title})).await.path();
    assert!(path.starts_with("inbox/") && path.matches('/').count() == 1, "{path}");
    assert!(!install.brain().read(&path).lines().any(|line| line == "zone: sovereign"));
    assert_eq!(agent.read(&path).await.result()["classification"], "internal");
}
