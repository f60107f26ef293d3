//! What the docs and `/openapi.json` say is so.

use std::{collections::HashMap, fs, path::Path};

use regex::Regex;
use serde_json::{Value, json};

use crate::harness::{Door, Folder, Install, Response, assert_mentions};

const SECRET: &str = "0f6b1c9e4a7d2358b0e1f4c7a9d3625e8b4f0c1d7e2a9536c8b1f0e4d7a3c925";

fn pages() -> HashMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = Folder::new(root.join("docs")).files().chain([root.join("README.md")]);
    let pages = files.filter(|file| file.extension().is_some_and(|end| end == "md"));
    let named = |file: &Path| file.strip_prefix(root).unwrap().display().to_string();
    pages.map(|file| (named(&file), fs::read_to_string(&file).unwrap())).collect()
}

fn all<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

/// `health` loads the config and then only asks its server, which here is a port of ours that is closed.
#[tokio::test]
async fn every_config_example_in_the_docs_loads() {
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let secret_file = Regex::new(r#"\{ file = "[^"]*" \}"#).unwrap();
    let mut examples = 0;
    for (page, text) in pages() {
        for example in all(r"(?s)```toml\n(.*?)```", &text) {
            let mut install = Install::on_sqlite("");
            install.skip_final_verification();
            install.set_env("DOORWARD_LISTEN", &closed.local_addr().unwrap().to_string());
            install.files.write("secret", SECRET);

            install.files.write(
                "doorward.toml",
                &*secret_file.replace_all(example, r#"{ file = "secret" }"#),
            );
            for variable in all(r#"\{ env = "(\w+)" \}"#, example) {
                let value = match variable {
                    "DATABASE_URL" => "postgres://db.example.org/doorward".to_owned(),
                    url if url.ends_with("_URL") => "https://example.org/".to_owned(),
                    _ => hex::encode(rand::random::<[u8; 32]>()),
                };
                install.set_env(variable, &value);
            }
            let said = install.fails("health").await;
            assert!(said.contains("is the server running?"), "{page}:\n{example}\n{said}");
            examples += 1;
        }
    }
    assert!(examples > 10);
}

#[test]
fn every_link_between_the_pages_leads_to_a_page_and_its_heading() {
    let pages = pages();
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let code = Regex::new(r"(?s)```.*?```|`[^`\n]*`").unwrap();
    for (page, text) in &pages {
        let prose = code.replace_all(text, "");
        for link in all(r"\]\(((?:[\w/-]+\.md)?(?:#[\w-]+)?)\)", &prose) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = Path::new(page).with_file_name(file).display().to_string();
            let Some(target) = pages.get(if file.is_empty() { page } else { &target }) else {
                assert_eq!(link, "CONTRIBUTING.md", "in {page}");
                continue;
            };
            let is_there = all(r"(?m)^#+ (.*)$", target).into_iter().any(|h| anchor(h) == wanted);
            assert!(wanted.is_empty() || is_there, "{page} links to {link}");
        }
    }
}

#[tokio::test]
async fn every_command_and_tool_is_in_the_docs_and_commands_are_completed() {
    let install = Install::on_sqlite("");
    let docs: String = pages().into_values().collect();
    let commands = async |parent: &str| {
        let help = install.succeeds(&format!("{parent} --help")).await;
        let listed = all(r"(?s)Commands:\n(.*?)\n\n", &help).concat();
        let names = all(r"(?m)^  ([a-z]+) ", &listed).into_iter().filter(|name| *name != "help");
        names.map(|name| format!("{parent} {name}").trim().to_owned()).collect::<Vec<_>>()
    };
    let completions = install.succeeds("completions bash").await;
    for parent in commands("").await {
        assert_mentions(&completions, &parent);
        for command in commands(&parent).await.iter().chain([&parent]) {
            let is_there = [format!("`{command}"), format!("doorward {command}")];
            assert!(
                is_there.iter().any(|spelt| docs.contains(spelt)),
                "`{command}` is not in the docs"
            );
        }
    }
    let key = install.key("chat").await;
    for tool in install.serve().await.agent(&key).tools().await {
        assert!(docs.contains(&format!("`{tool}`")), "`{tool}` is not in the docs");
    }
}

#[tokio::test]
async fn the_rest_routes_answer_as_their_description_says() {
    let install = Install::with(&format!("human_token = '{SECRET}'")).await;
    let (key, timid) = (install.key("chat").await, install.key("timid --trust 0").await);
    let server = install.serve().await;
    let document = server.get("/openapi.json").await.json();
    assert_eq!(document["servers"][0]["url"], server.url());
    let fits = |route: &str, method: &str, response: &Response| {
        let described = &document["paths"][route][method]["responses"];
        let described = described.get(response.status.to_string()).unwrap_or(&described["default"]);
        let mut schema = described["content"][response.header("content-type")]["schema"].clone();
        assert!(schema.is_object(), "{route} does not describe {response:?}");
        schema["components"] = document["components"].clone();
        let fit =
            jsonschema::validate(&schema, &response.json()).map_err(|fault| fault.to_string());
        assert_eq!(fit, Ok(()), "{route}: {response:?}");
    };

    let (agent, human) = (server.agent(&key).through(Door::Rest), server.agent(SECRET));
    let saved = agent.capture("Heron").await;
    let refused =
        agent.call("capture", json!({"content": "x", "classification": "confidential"})).await;
    let held = server.agent(&timid).through(Door::Rest).capture("Egret").await;
    for reply in [&saved, &refused, &held] {
        fits("/capture", "post", &reply.http);
    }
    for id in [saved.receipt(), "absent"] {
        fits("/receipts/{id}", "get", &agent.post(&format!("/receipts/{id}")).method("GET").await);
    }
    fits("/human/approvals", "get", &human.post("/human/approvals").method("GET").await);
    let request: Value = held.http.json();
    let route =
        format!("/human/approvals/{}/decision", request["approvalRequestId"].as_str().unwrap());
    let decision = json!({"decision": "APPROVE", "actionDigest": request["actionDigest"], "standing": {"for": "1h"}});
    for status in [200, 409] {
        let decided = human.post(&route).body(decision.to_string()).await;
        assert_eq!(decided.status, status);
        fits("/human/approvals/{id}/decision", "post", &decided);
    }
    let standing = "/human/standing-approvals";
    fits(standing, "get", &human.post(standing).method("GET").await);
}
