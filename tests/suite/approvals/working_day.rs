//! An agent's ordinary run over the reference filesystem and git servers and the notes.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::fixture::HeldCall;
use crate::harness::{Folder, Install, Mounted, WebPage, interop_folder};

fn git(repository: &Path, arguments: &str) {
    let status = Command::new("git").current_dir(repository).args(arguments.split(' ')).output();
    assert!(status.unwrap().status.success(), "git {arguments}");
}

fn calls(root: &Path) -> Vec<(&'static str, Value)> {
    let file = |name: String| root.join(name);
    let mut calls = vec![
        ("files_list_directory", json!({"path": root})),
        ("git_git_status", json!({"repo_path": root})),
        ("brain_query", json!({"query": "draft"})),
        ("brain_list", json!({})),
    ];
    for n in 0..4 {
        let (source, note) = (file(format!("{n}.txt")), format!("Drafts/{n}.md"));
        calls.extend([
            ("files_read_text_file", json!({"path": source})),
            (
                "files_edit_file",
                json!({"path": source, "edits": [{"oldText": "teh", "newText": "the"}]}),
            ),
            ("files_write_file", json!({"path": file(format!("{n}.md")), "content": "Fixed"})),
            (
                "files_move_file",
                json!({"source": source, "destination": file(format!("{n}.text"))}),
            ),
            ("git_git_reset", json!({"repo_path": root})),
            (
                "git_git_add",
                json!({"repo_path": root, "files": [format!("{n}.text"), format!("{n}.md")]}),
            ),
            ("git_git_commit", json!({"repo_path": root, "message": format!("Fix {n}")})),
            ("brain_append", json!({"path": "Log.md", "content": format!("Fixed {n}")})),
            ("brain_delete", json!({"path": note})),
        ]);
    }
    calls
}

/// What the agent reads first, with flow control and detection on.
#[derive(Debug, PartialEq)]
enum Opening {
    ConfidentialNote,
    WebPage,
}

/// Returns how many decisions its owner made.
async fn run(opening: Option<Opening>) -> usize {
    let root = TempDir::new().unwrap();
    let (root, files) = (root.path(), Folder::new(root.path()));
    for step in [
        "init",
        "config user.name Test",
        "config user.email test@example.org",
        "commit --allow-empty -m Start",
    ] {
        git(root, step);
    }
    let filesystem =
        interop_folder().join("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    let git_server =
        std::env::var("TEST_GIT_SERVER").expect("TEST_GIT_SERVER; see scripts/services");
    let (filesystem, git_server) =
        (json!(["node", filesystem, root]), json!([git_server, "--repository", root]));
    let protection = format!(
        "{}[flow]\nconfidential = 'hold'\nuntrusted = 'hold'\n[secrets]\ndetect = true\n",
        WebPage::fetch_server()
    );
    let install = Install::with(&format!(
        "[upstreams.files]\ncommand = {filesystem}\nzone = 'sovereign'\n\
         [upstreams.git]\ncommand = {git_server}\nzone = 'sovereign'\n{}",
        if opening.is_some() { &protection } else { "" }
    ))
    .await;
    let mounted = Mounted::on(install, "files_edit_file").await;
    mounted.await_offered("git_git_reset", true).await;
    match opening {
        Some(Opening::ConfidentialNote) => {
            mounted.install.succeeds("connection set chat --zone sovereign").await;
            mounted
                .install
                .brain()
                .write("Acme.md", "---\nclassification: confidential\n---\nThe merger");
            mounted.agent.read("Acme.md").await.assert_allowed();
        }
        Some(Opening::WebPage) => {
            mounted.await_offered("fetch_fetch", true).await;
            let page = WebPage::serve().await;
            mounted.agent.call("fetch_fetch", page.arguments("news")).await.assert_allowed();
        }
        None => {}
    }
    assert_eq!(mounted.events("mark.set").await.len(), usize::from(opening.is_some()));
    for name in ["0", "1", "2", "3", "keep"] {
        files.write(&format!("{name}.txt"), "teh text");
        mounted.install.brain().write(&format!("Drafts/{name}.md"), "A draft");
    }
    mounted.install.brain().write("Log.md", "# Log\n");

    let (calls, mut decisions) = (calls(root), BTreeMap::<_, usize>::new());
    for (tool, arguments) in &calls {
        let mut reply = mounted.agent.call(tool, arguments.clone()).await;
        if reply.verdict == "approval_required" {
            let HeldCall { id, digest } = HeldCall::of(&reply);
            let same = if tool.starts_with("git_") { "--same repo_path" } else { "" };
            mounted
                .install
                .succeeds(&format!(
                    "approval approve {id} --digest {digest} --for 1h --calls 3 {same}"
                ))
                .await;
            *decisions.entry(*tool).or_default() += 1;
            reply = mounted.agent.call(tool, arguments.clone()).await;
        }
        assert!(reply.verdict == "allowed" && !reply.is_error, "{tool}: {}", reply.text);
    }

    let allowed = mounted.events("call.allowed").await;
    let on_approval = allowed.iter().filter(|entry| entry["approval"].is_string()).count();
    println!(
        "after {opening:?}: {} calls, {on_approval} of them on an approval; decisions: {decisions:?}",
        calls.len()
    );
    assert!(calls.len() == 40 && on_approval >= 12 && decisions.values().all(|count| *count == 1));
    assert_eq!(on_approval, decisions.len() * 4);
    assert_eq!(files.read("3.text"), "the text");
    for (tool, arguments) in [
        ("brain_delete", json!({"path": "Drafts/keep.md"})),
        ("files_write_file", json!({"path": root.join("keep.txt"), "content": ""})),
    ] {
        HeldCall::of(&mounted.agent.call(tool, arguments).await);
    }
    assert_eq!(files.read("keep.txt"), "teh text");
    assert_eq!(
        mounted.install.brain().notes().len(),
        2 + usize::from(opening == Some(Opening::ConfidentialNote))
    );
    decisions.len()
}

#[tokio::test]
#[ignore = "needs Node, and the reference git and fetch servers"]
async fn forty_calls_need_one_decision_for_each_tool_and_nothing_runs_beyond_those() {
    assert_eq!(run(None).await, 5);
}

#[tokio::test]
#[ignore = "needs Node, and the reference git and fetch servers"]
async fn under_either_mark_they_need_at_most_eight() {
    for opening in [Opening::ConfidentialNote, Opening::WebPage] {
        assert!(run(Some(opening)).await <= 8);
    }
}
