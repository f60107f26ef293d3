//! After a move, all that led somewhere leads to the same place, or the result names it.

use serde_json::json;

use super::{Vault, assert_failed};

const CANVAS: &str = "{\n\t\"nodes\":[{\"type\":\"file\",\"file\":\"A/Old.md\"},{\"type\":\"text\",\"text\":\"[[Old]]\"}]\n}";

#[tokio::test]
async fn a_move_mends_properties_and_canvases_and_names_what_it_leaves() {
    let vault = Vault::of(&[
        ("A/Old.md", "text"),
        ("A/See.md", "---\nsee: \"[old](Old.md)\"\n---\n"),
        ("Open.md", "---\nclassification: public\n---\n[[Old]]"),
        ("Map.canvas", CANVAS),
        ("List.base", "filters: 'file.hasLink(\"Old\")'"),
        ("Clients/Map.canvas", CANVAS),
        ("Clients/Acme.md", "[[Old]]"),
    ])
    .await;
    let reply =
        vault.hosted.call("brain_move", json!({"path": "A/Old.md", "to": "B/New.md"})).await;
    assert_eq!(reply.result()["mended"], json!(["A/See.md", "Map.canvas"]));
    assert_eq!(reply.result()["left"], json!(["List.base", "Open.md"]));
    assert_eq!(vault.files.read("A/See.md"), "---\nsee: \"[old](../B/New.md)\"\n---\n");
    assert_eq!(
        vault.files.read("Map.canvas"),
        CANVAS.replace("A/Old", "B/New").replace("Old", "New")
    );
    assert_eq!(vault.files.read("Clients/Map.canvas"), CANVAS);
}

#[tokio::test]
async fn a_folder_moves_with_the_links_in_it_and_to_it_but_without_what_is_hidden() {
    let vault = Vault::of(&[
        ("A/One.md", "[two](Deep/Two.md) [top](../Top.md) ![](p.png)"),
        ("A/Deep/Two.md", "[[A/One]]"),
        ("A/Hidden.md", super::SECRET),
        ("A/p.png", "picture"),
        ("Top.md", "[[A/Deep/Two|x]] [[One]]"),
        ("Taken/One.md", "```base\nfilters: file.inFolder('A')\n```"),
    ])
    .await;
    let relocate =
        async |path, to| vault.hosted.call("brain_move", json!({"path": path, "to": to})).await;
    assert_failed(&relocate("A", "Taken").await, "taken");
    assert_failed(&relocate("Nowhere", "B").await, "there is no note in a folder");
    relocate("A", "A/B").await.assert_refused("invalid_arguments");
    relocate("A", "Clients/A").await.assert_refused("confidential_refused");

    assert_eq!(
        *relocate("a/", "Later/B").await.result(),
        json!({
            "path": "Later/B", "moved": 2, "mended": ["Top.md"], "left": ["Taken/One.md"],
            "notice": "Any attachments stay in the old folder.",
        })
    );
    assert_eq!(
        vault.files.notes(),
        ["A/Hidden.md", "Later/B/Deep/Two.md", "Later/B/One.md", "Taken/One.md", "Top.md"]
    );
    assert_eq!(
        vault.files.read("Later/B/One.md"),
        "[two](Deep/Two.md) [top](../../Top.md) ![](../../A/p.png)"
    );
    assert_eq!(vault.files.read("Later/B/Deep/Two.md"), "[[Later/B/One]]");
    assert_eq!(vault.files.read("Top.md"), "[[Later/B/Deep/Two|x]] [[Later/B/One]]");
    relocate("Later", "Last").await.result();
    assert!(!vault.files.path("Later").exists());
}
