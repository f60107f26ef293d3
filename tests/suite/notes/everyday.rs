//! The jobs of an ordinary day, each in one call.

use serde_json::json;

use super::{SECRET, Vault, assert_failed, listed};
use crate::harness::{assert_mentions, each};

const NOTES: [(&str, &str); 7] = [
    (
        "Work/Plan.md",
        "---\nStatus: Open\ndue: 2027-01-05\nrank: 10\naliases: [Roadmap]\n---\n\
        # June\n## Todo\n- [ ] Call heron 📅 2027-01-02 #📚\n# May\n## Todo\n- [x] Feed heron\n",
    ),
    (
        "Work/Old/Plan.md",
        "---\nstatus: done\nrank: 9\ntags: [work]\n---\n- [ ] Sell heron [due:: 2027-03-01]\n",
    ),
    ("Archive/Gone.md", "---\nstatus: open\n---\n- [ ] Forget heron #old\n"),
    ("Templates/Day.md", "# {{date:dddd, MMMM Do}}\n## Log\n\n## Tasks\n- [ ] Stretch\n"),
    ("Clients/Acme.md", "---\nstatus: open\nfee: 1\n---\n- [ ] Bill heron #merger\n"),
    (".obsidian/app.json", "\u{feff}{\"userIgnoreFilters\": [\"archive/\", \"/(/\"]}"),
    (
        ".obsidian/daily-notes.json",
        r#"{"folder": "Days/", "format": "YYYY/MM-DD", "template": "Templates/Day"}"#,
    ),
];

#[tokio::test]
async fn tasks_properties_and_the_outline_leave_out_what_is_hidden_or_excluded() {
    let Vault { hosted, files, server: _server, install: _install, .. } = &Vault::of(&NOTES).await;
    let tasks = async |arguments| hosted.call("brain_tasks", arguments).await.result().clone();
    let call = json!({"path": "Work/Plan.md", "line": 9, "text": "Call heron 📅 2027-01-02 #📚", "done": false, "due": "2027-01-02"});
    for arguments in [json!({"state": "open", "due_before": "2027-02-01"}), json!({"tags": ["📚"]})]
    {
        assert_eq!(tasks(arguments).await, json!({"tasks": [call]}));
    }
    let first = tasks(json!({"limit": 2})).await;
    assert_eq!(each(&first["tasks"], "path"), ["Work/Old/Plan.md", "Work/Plan.md"]);
    let rest = tasks(json!({"limit": 2, "cursor": first["next_cursor"]})).await;
    assert_eq!(
        rest,
        json!({"tasks": [{"path": "Work/Plan.md", "line": 12, "text": "Feed heron", "done": true}]})
    );

    let open = json!({"status": "open", "due": {"lt": "2027-02-01"}, "rank": {"gt": 9}});
    let found =
        hosted.call("brain_list", json!({"where": open, "properties": ["rank", "fee"]})).await;
    assert_eq!(found.result()["notes"][0]["properties"], json!({"rank": 10}));
    assert_eq!(listed(hosted, json!({"where": {"status": "open"}})).await, ["Work/Plan.md"]);
    assert_eq!(listed(hosted, json!({"folder": "Archive"})).await, ["Archive/Gone.md"]);
    let found = hosted
        .call("brain_query", json!({"query": "heron", "where": {"status": {"not": "done"}}}))
        .await;
    assert_eq!(each(&found.result()["results"], "path"), ["Work/Plan.md"]);
    hosted
        .call("brain_list", json!({"where": {"due": {"before": 1}}}))
        .await
        .assert_refused("invalid_arguments");

    assert_eq!(
        *hosted.call("brain_outline", json!({})).await.result(),
        json!({
            "notes": 3,
            "folders": {"Templates": 1, "Work": 2, "Work/Old": 1},
            "tags": {"work": 1, "📚": 1},
            "properties": {"aliases": 1, "due": 1, "rank": 2, "status": 2, "tags": 1},
        })
    );
    // With no wait for the index.
    files.write("Work/Old/Plan.md", SECRET);
    let outline = hosted.call("brain_outline", json!({"limit": 1})).await;
    assert_eq!(
        (&outline.result()["tags"], &outline.result()["next_cursor"]),
        (&json!({"📚": 1}), &json!("1"))
    );
}

#[tokio::test]
async fn a_note_is_read_by_its_name_and_changed_by_its_section() {
    let vault = Vault::of(&NOTES).await;
    let hosted = &vault.hosted;
    assert_eq!(
        hosted.read("[[roadmap#May#Todo|x]]").await.result()["content"],
        "## Todo\n- [x] Feed heron\n"
    );
    assert_failed(&hosted.read("Plan").await, "\nWork/Old/Plan.md\nWork/Plan.md");
    assert_failed(&hosted.read("Plan.md").await, "there is no note at that path");
    assert_eq!(hosted.read("Acme").await.text, hosted.read("Nobody").await.text);
    hosted.read(".obsidian/app.json").await.assert_refused("invalid_arguments");

    let many = hosted
        .call(
            "brain_read_many",
            json!({"paths": ["Old/Plan", "Clients/Acme.md", "No.md", "../a.md"]}),
        )
        .await;
    let notes = &many.result()["notes"];
    assert_eq!(
        (&notes[0]["content"], &notes[1]["error"]),
        (&json!(NOTES[1].1), &notes[2]["error"])
    );
    assert!(notes[3]["error"].is_string());

    let append = async |section| {
        hosted
            .call(
                "brain_append",
                json!({"path": "Work/Plan.md", "content": "- x", "section": section}),
            )
            .await
    };
    assert_failed(&append("Todo").await, "\nJune#Todo\nMay#Todo");
    assert_failed(&append("July").await, "\n# June\n## Todo\n# May");
    append("May#Todo").await.result();
    hosted
        .call("brain_edit", json!({"path": "Work/Plan.md", "section": "June#Todo", "new": "heron"}))
        .await
        .result();
    hosted
        .call(
            "brain_edit",
            json!({"path": "Work/Plan.md", "old": "heron", "new": "egret", "all": true}),
        )
        .await
        .result();
    assert!(
        vault
            .files
            .read("Work/Plan.md")
            .ends_with("# June\n## Todo\negret\n# May\n## Todo\n- [x] Feed egret\n- x")
    );
    let outline = hosted.call("brain_outline", json!({"path": "Roadmap"})).await;
    assert_eq!(outline.result()["headings"][2], json!({"level": 1, "text": "May", "line": 10}));
}

#[tokio::test]
async fn a_name_or_a_folder_does_not_get_past_a_rule_on_paths() {
    let rule = "[[rules]]\nname = 'old'\nmatch = 'brain_*'\nwhen = 'has(args.path) && args.path.startsWith(\"Archive/\")'\nthen = 'refuse'";
    let vault = Vault::with(rule, &NOTES).await;
    let reply = vault.hosted.read("Gone").await;
    assert_failed(&reply, "give this one:\nArchive/Gone.md");
    vault.hosted.read("Archive/Gone.md").await.assert_refused("rule_refused");
    let moved = vault.hosted.call("brain_move", json!({"path": "Archive", "to": "Open"})).await;
    moved.assert_refused("invalid_arguments");
}

#[tokio::test]
async fn a_daily_note_is_placed_and_templated_by_the_vaults_settings() {
    let vault = Vault::with("time_zone = 'Pacific/Kiritimati'", &NOTES).await;
    let daily = async |arguments| vault.hosted.call("brain_daily", arguments).await;
    assert_failed(&daily(json!({"date": "2027-01-02", "create": false})).await, "there is no note");
    for text in ["- one", "- two"] {
        daily(json!({"date": "2027-01-02", "append": text, "section": "Log"})).await.result();
    }
    let expected = "# Saturday, January 2nd\n## Log\n- one\n- two\n\n## Tasks\n- [ ] Stretch\n";
    assert_eq!(vault.files.read("Days/2027/01-02.md"), expected);
    assert_eq!(daily(json!({"date": "2027-01-02"})).await.result()["content"], expected);

    let today = || {
        jiff::Timestamp::now()
            .in_tz("Pacific/Kiritimati")
            .unwrap()
            .strftime("Days/%Y/%m-%d.md")
            .to_string()
    };
    let (before, path) = (today(), daily(json!({})).await.path());
    assert!([before, today()].contains(&path), "{path}");
    daily(json!({"date": "31.1.2027"})).await.assert_refused("invalid_arguments");
    vault.files.write(".obsidian/daily-notes.json", "{");
    assert_mentions(&daily(json!({})).await.text, "settings for daily notes cannot be read");
}

/// At the 4.3 bytes a token that `docs/performance.md` gives for them, this is 4,500 tokens.
#[tokio::test]
async fn the_built_in_tools_stay_small() {
    let vault = Vault::with("attachments = true", &[]).await;
    let list = vault.sovereign.rpc("tools/list", json!({})).await.rpc_result();
    let size = |tool: &serde_json::Value| {
        json!({"name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"]}).to_string().len()
    };
    let bytes: usize = list["tools"].as_array().unwrap().iter().map(size).sum();
    assert!(bytes < 19_000, "{bytes}");
}
