//! Saving, finding and reading notes in a folder that its owner edits too.

use serde_json::json;

use crate::harness::{Door, Install, assert_mentions, each, eventually};

#[tokio::test]
async fn a_capture_is_found_at_once_and_read_back_as_it_is_on_disk() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    let arguments = json!({"content": "Repot the ferns in March", "title": "Garden plan"});

    let path = agent.call("capture", arguments.clone()).await.path();
    let form = regex::Regex::new(r"^inbox/\d{4}-\d\d-\d\d-garden-plan-\w+\.md$").unwrap();
    assert!(form.is_match(&path), "{path}");

    let found = agent.call("brain_query", json!({"query": "When do I repot a fern?"})).await;
    let hit = &found.result()["results"][0];
    assert_eq!((&hit["path"], &hit["title"]), (&json!(path), &json!("Garden plan")));
    assert_mentions(hit["excerpt"].as_str().unwrap(), "Repot the ferns");
    assert_eq!(agent.read(&path).await.result()["content"], install.brain().read(&path));
    assert_ne!(agent.call("capture", arguments).await.path(), path);
}

#[tokio::test]
async fn a_search_ranks_fuller_matches_first_and_can_be_narrowed() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    let capture = async |arguments| agent.call("capture", arguments).await.path();
    let partial = capture(json!({"content": "Sourdough", "folder": "Kitchen"})).await;
    let full = capture(json!({"content": "Sourdough starter hydration", "tags": ["bread"]})).await;
    capture(json!({"content": "Bicycle"})).await;

    for (narrowing, expected) in [
        (json!({}), vec![full.as_str(), &partial]),
        (json!({"limit": 1}), vec![&full]),
        (json!({"limit": "1"}), vec![&full]),
        (json!({"folder": "kitchen"}), vec![&partial]),
        (json!({"tags": ["bread"]}), vec![&full]),
    ] {
        let mut arguments = narrowing.clone();
        arguments["query"] = "sourdough starter hydration".into();
        let reply = agent.call("brain_query", arguments).await;
        assert_eq!(each(&reply.result()["results"], "path"), expected, "{narrowing}");
    }
    for query in
        ["\"sourdough", "sourdough AND (", "NOT sourdough*", "sourdough:* & !'\\", "sourdough\0"]
    {
        assert_eq!(agent.find(query).await.len(), 2, "{query:?} is only words");
    }
}

#[tokio::test]
async fn the_index_follows_edits_made_outside() {
    let install = Install::new().await;
    let brain = install.brain();
    brain.write("Old.md", "Written before the start: heron");
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    assert_eq!(agent.await_found("heron").await, ["Old.md"]);

    brain.write("Birds/New.md", "\u{feff}# Egret\r\nSaved on Windows\r\n");
    assert_eq!(agent.await_found("egret").await, ["Birds/New.md"]);

    brain.write("Old.md", "Now about the kingfisher");
    assert_eq!(agent.await_found("kingfisher").await, ["Old.md"]);
    assert!(agent.find("heron").await.is_empty());

    std::fs::remove_file(brain.path("Birds/New.md")).unwrap();
    eventually("the deleted note is not found", async || agent.find("egret").await.is_empty())
        .await;
}

#[tokio::test]
async fn a_note_labelled_confidential_outside_is_hidden_before_the_index_knows() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    let path = agent.capture("The merger").await.path();

    install.brain().write(&path, "---\nclassification: confidential\n---\nThe merger");
    assert!(agent.find("merger").await.is_empty());
    assert!(agent.read(&path).await.is_error);
}

#[tokio::test]
async fn text_with_nul_or_emoji_or_of_two_mebibytes_is_stored_and_found() {
    let install = Install::new().await;
    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key);
    // Distinct words, since Postgres bounds a document's vocabulary. The rest is front matter.
    let mut large: String = (0..70_000).map(|word| format!("w{word:030} ")).collect();
    large.truncate(2 * 1024 * 1024 - 1024);
    large.push_str(" lastword");

    for (door, content, word) in [
        (Door::Rest, "before\0 the nul\0 afterwards", "afterwards"),
        (Door::LegacyMcp, "🦀 crabs 👩‍👩‍👧 and crème brûlée", "brûlée"),
        (Door::ModernMcp, &format!("{} unbroken", "x".repeat(10_000)), "unbroken"),
        (Door::Rest, &large, "lastword"),
    ] {
        let path = agent.through(door).capture(content).await.path();
        assert_eq!(agent.await_found(word).await, [path.as_str()], "{word}");
        let read = agent.read(&path).await;
        assert!(read.result()["content"].as_str().unwrap().contains(content), "{word}");
    }
}

#[tokio::test]
async fn the_brain_tools_exist_only_with_a_store() {
    for (config, exist) in [("", true), ("[brain]\nstore = 'none'", false)] {
        let install = Install::with(config).await;
        let key = install.key("chat").await;
        let server = install.serve().await;
        let agent = server.agent(&key);

        let tools = agent.tools().await;
        for tool in ["capture", "brain_query", "brain_read"] {
            assert_eq!(tools.iter().any(|name| name == tool), exist, "{tool} in {tools:?}");
        }
        let status = agent.through(Door::Rest).capture("Text").await.http.status;
        assert_eq!(status, if exist { 201 } else { 404 });
    }
}
