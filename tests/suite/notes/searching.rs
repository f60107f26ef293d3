use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use super::*;

#[tokio::test]
async fn a_title_or_alias_ranks_above_a_heading_and_that_above_the_body() {
    let Vault { hosted, .. } = &Vault::of(&[
        ("Compost.md", "Turn it weekly."),
        ("a.md", "---\naliases: [Notes on making good garden compost]\n---\nTurn it."),
        ("b.md", "Beds.\n\n## Composting\n\nTurn it."),
        ("c.md", "Compost, compost and more compost."),
    ])
    .await;
    assert_eq!(hosted.find("compost").await, ["Compost.md", "a.md", "b.md", "c.md"]);
}

#[tokio::test]
async fn other_forms_of_a_word_other_scripts_and_either_kind_of_tag_are_found() {
    let Vault { hosted, .. } = &Vault::of(&[
        ("en.md", "---\ntags: [sport/road]\n---\nShe was running"),
        ("fr.md", "Un café à Zürich #sport"),
        ("ja.md", "明日は東京で会議があります"),
        ("zh.md", "我们下周讨论预算问题 `#sport`"),
    ])
    .await;
    for (query, path) in [
        ("runs", "en.md"),
        ("CAFE zurich", "fr.md"),
        ("cafe\u{301}", "fr.md"),
        ("会議", "ja.md"),
        ("「预算」？", "zh.md"),
    ] {
        assert_eq!(hosted.find(query).await, [path], "{query}");
    }
    for query in ["", "\"", "*", "()[]{}^~:-+'\\%_;"] {
        assert!(hosted.find(query).await.is_empty(), "{query}");
    }
    for query in ["sport", "", "*"] {
        let tagged = json!({"query": query, "tags": ["#Sport"]});
        let mut found = each(&hosted.call("brain_query", tagged).await.result()["results"], "path");
        found.sort();
        assert_eq!(found, ["en.md", "fr.md"], "{query}");
    }
}

#[tokio::test]
async fn a_listing_is_paged_in_either_order_and_ends_with_the_last_visible_note() {
    let Vault { hosted, files, .. } = &Vault::of(&[]).await;
    let oldest_first = [("z.md", SECRET), ("b/deep/c.md", ""), ("a.md", ""), ("b/b.md", "")];
    for (day, (path, text)) in (1..).zip(oldest_first) {
        files.write("draft", text);
        let saved = SystemTime::UNIX_EPOCH + Duration::from_secs(day * 86_400);
        File::open(files.path("draft")).unwrap().set_modified(saved).unwrap();
        fs::create_dir_all(files.path(path).parent().unwrap()).unwrap();
        fs::rename(files.path("draft"), files.path(path)).unwrap();
    }
    eventually("all are listed", async || listed(hosted, json!({})).await.len() == 3).await;

    for (sort, paths) in
        [("path", ["a.md", "b/b.md", "b/deep/c.md"]), ("recent", ["b/b.md", "a.md", "b/deep/c.md"])]
    {
        let mut cursor = Value::Null;
        for path in paths {
            let arguments = json!({"sort": sort, "limit": 1, "cursor": cursor});
            let page = hosted.call("brain_list", arguments).await;
            assert_eq!(each(&page.result()["notes"], "path"), [path]);
            cursor = page.result()["next_cursor"].clone();
        }
        assert_eq!(cursor, Value::Null);
    }
    assert_eq!(listed(hosted, json!({"folder": "B"})).await, ["b/b.md", "b/deep/c.md"]);
    hosted.call("brain_list", json!({"cursor": "x"})).await.assert_refused("invalid_arguments");
}

#[tokio::test]
async fn a_cursor_is_refused_in_the_other_order() {
    let Vault { hosted, .. } = &Vault::of(&[("a.md", ""), ("b.md", "")]).await;
    for (first, then) in [("path", "recent"), ("recent", "path")] {
        let page = hosted.call("brain_list", json!({"sort": first, "limit": 1})).await;
        let next = json!({"sort": then, "cursor": page.result()["next_cursor"]});
        assert_failed(&hosted.call("brain_list", next).await, &format!("`sort: {first}`"));
    }
}

#[tokio::test]
async fn a_word_counts_by_its_rarity_among_the_notes_that_are_searched() {
    let Vault { hosted, .. } = &Vault::of(&[
        ("Birds/a.md", "Egret"),
        ("Birds/b.md", "Heron egret"),
        ("Birds/c.md", "Heron"),
        ("Birds/d.md", "Heron"),
        ("e.md", "Egret"),
        ("f.md", "Egret"),
    ])
    .await;
    let found =
        hosted.call("brain_query", json!({"query": "heron egret", "folder": "Birds"})).await;
    let found = each(&found.result()["results"], "path");
    assert_eq!(found.len(), 4);
    assert_eq!(found[..2], ["Birds/b.md", "Birds/a.md"]);
}

#[tokio::test]
async fn the_index_follows_an_editors_swap_and_a_renamed_folder() {
    let Vault { hosted, files, .. } = &Vault::of(&[("Birds/a.md", "Heron"), ("b.md", "")]).await;
    files.write("Birds/.a.md.swp", "Egret [[b]]");
    fs::rename(files.path("Birds/.a.md.swp"), files.path("Birds/a.md")).unwrap();
    assert_eq!(hosted.await_found("egret").await, ["Birds/a.md"]);

    fs::rename(files.path("Birds"), files.path("Waders")).unwrap();
    assert_eq!(hosted.await_found("egret").await, ["Waders/a.md"]);
    let links = hosted.call("brain_links", json!({"path": "b.md"})).await;
    assert_eq!(each(&links.result()["backlinks"], "path"), ["Waders/a.md"]);
}

#[tokio::test]
async fn an_exact_match_comes_first_among_many_notes_with_its_parts() {
    let parts = Vec::from_iter((0..60).map(|at| format!("ADR {at} 0071 3 0 14.md")));
    let mut notes =
        Vec::from_iter(parts.iter().map(|path| (path.as_str(), "ADR 0071, 3.0.141, 14.0.3")));
    let wanted = format!(
        "# Log\r\n{}\r\n## May\r\nfirst\r\nSee adr-0071, shipped in 3.0.14.",
        "Nothing much. ".repeat(60)
    );
    notes.push(("Log.md", &wanted));
    let Vault { hosted, .. } = &Vault::of(&notes).await;

    for query in ["ADR-0071", "3.0.14", "what is in 3.0.14?"] {
        let found = hosted.call("brain_query", json!({"query": query})).await.result()["results"]
            [0]
        .clone();
        assert_eq!(
            [&found["path"], &found["section"], &found["line"]],
            [&json!("Log.md"), &json!("May"), &json!(5)],
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_prefix_or_a_typo_finds_its_word_only_when_nothing_matches_as_written() {
    let Vault { hosted, .. } = &Vault::of(&[
        ("Kubernetes.md", "Our organization runs it."),
        ("b.md", "Refunds for the cart"),
        ("c.md", "A cartoon, молоко"),
    ])
    .await;

    for (query, path) in [
        ("kuber", "Kubernetes.md"),
        ("kubernets", "Kubernetes.md"),
        ("organiza", "Kubernetes.md"),
        ("refnuds", "b.md"),
        ("erfunds", "b.md"),
        ("refundds", "b.md"),
        ("cart", "b.md"),
        ("малоко", "c.md"),
    ] {
        assert_eq!(hosted.find(query).await, [path], "{query}");
    }
    assert!(hosted.find("rfnuds").await.is_empty());
}

#[tokio::test]
async fn a_phrase_and_a_prefix_are_found_behind_many_likelier_notes() {
    let paths = Vec::from_iter((0..70).map(|at| format!("z{at}.md")));
    let mut notes = Vec::from_iter(
        paths
            .iter()
            .map(|path| (path.as_str(), "A key. Rotation. Another key, an organ, a rotation.")),
    );
    let wanted =
        format!("{}We agreed on key rotation for the organization.", "Nothing much. ".repeat(170));
    notes.push(("Log.md", &wanted));
    let Vault { hosted, .. } = &Vault::of(&notes).await;

    assert_eq!(hosted.find("key rotation").await[0], "Log.md");
    assert_eq!(hosted.find("organiza").await, hosted.find("organization").await);
}

#[tokio::test]
async fn a_result_points_at_the_line_that_matched() {
    let note = "---\nstatus: quokka\n---\n## One\nlantern is red, red is lantern\n## Wombat care\n\nred\nthe red lantern";
    let Vault { hosted, .. } = &Vault::of(&[("a.md", note)]).await;

    for (query, section, line) in [
        ("quokka", None, 2),
        ("wombat", Some("Wombat care"), 6),
        ("red lantern", Some("Wombat care"), 9),
    ] {
        let found = hosted.call("brain_query", json!({"query": query})).await.result()["results"]
            [0]
        .clone();
        assert_eq!(
            (found["section"].as_str(), found["line"].as_u64()),
            (section, Some(line)),
            "{query}"
        );
    }
}
