//! Search by meaning, against a stand-in for an embeddings endpoint.

use serde_json::{Value, json};

use crate::harness::{
    Agent, FakeEmbeddings, Install, Mounted, Person, assert_mentions, each, eventually,
};

const NOTES: [(&str, &str); 4] = [
    (
        "Shop.md",
        "---\ntags: [shop]\n---\n# Shop\n\nOpen daily.\n\n## Returns\n\nWe refund within a week.\n",
    ),
    ("Marsh.md", "A heron came back."),
    ("Chores.md", "Get the bins out."),
    ("Deal.md", "---\nclassification: confidential\n---\nThe merger closes in May."),
];

pub async fn serving(config: &str, notes: &[(&str, &str)]) -> Mounted {
    let install = Install::with(config).await;
    notes.iter().for_each(|(path, text)| install.brain().write(path, text));
    Mounted::on(install, "brain_query").await
}

pub async fn search(agent: &Agent, query: &str, mode: &str) -> Value {
    agent.call("brain_query", json!({"query": query, "mode": mode})).await.result().clone()
}

pub async fn await_embedded(agent: &Agent) {
    let is_done = async || {
        !agent.call("brain_list", json!({})).await.is_error
            && search(agent, "x", "words").await["pending"] == 0
    };
    eventually("every note is embedded", is_done).await;
}

#[tokio::test]
async fn a_paraphrase_finds_its_passage_ahead_of_a_note_that_shares_a_word() {
    let endpoint = FakeEmbeddings::serve().await;
    let long = "word ".repeat(155);
    let mounted = serving(
        &endpoint.config(),
        &[&NOTES[..], &[("Long.md", &long), ("Refused.md", "POISON")]].concat(),
    )
    .await;
    await_embedded(&mounted.agent).await;

    let found =
        mounted.agent.call("brain_query", json!({"query": "get my money back promptly"})).await;
    let expected = json!({"path": "Shop.md", "title": "Shop", "section": "Returns", "line": 10, "excerpt": "We refund within a week."});
    assert_eq!(found.result()["results"][0], expected);
    assert_eq!(mounted.agent.find("get money fast please").await[0], "Shop.md");
    assert_eq!(
        each(&search(&mounted.agent, "bird", "meaning").await["results"], "path")[0],
        "Marsh.md"
    );
    assert_eq!(search(&mounted.agent, "bird", "words").await, json!({"results": [], "pending": 0}));
}

#[tokio::test]
async fn an_endpoint_is_sent_no_note_and_no_query_above_its_zone() {
    let endpoint = FakeEmbeddings::serve().await;
    let config = format!("[secrets]\ndetect = true\n{}", endpoint.config());
    let mut mounted = serving(&config, &NOTES).await;
    mounted.agent.await_found("heron").await;
    let token = format!("ghp_{}", "merger9X".repeat(5).split_at(36).0);
    mounted.install.brain().write(&format!("{token}.md"), "Named");
    eventually("it is indexed", async || {
        search(&mounted.agent, "named", "words").await["results"] != json!([])
    })
    .await;
    mounted.agent.find(&token).await;
    let home = mounted.caller("home --zone sovereign").await;
    await_embedded(&home).await;

    let found = search(&home, "merger", "hybrid").await;
    home.call("brain_query", json!({"query": "merger", "up_to": "internal"}))
        .await
        .assert_allowed();
    assert_eq!(found["results"][0]["path"], "Deal.md");
    assert_mentions(found["notice"].as_str().unwrap(), "not cleared");
    assert!(!endpoint.take_texts().concat().contains("merger"));

    assert!(mounted.reload(&(config + "zone = 'sovereign'")).await);
    await_embedded(&home).await;
    assert_eq!(endpoint.take_texts().len(), 2);
    assert!(home.find("takeover").await.contains(&"Deal.md".to_owned()));
    assert!(!mounted.agent.find("takeover").await.contains(&"Deal.md".to_owned()));
}

#[tokio::test]
async fn an_edit_a_move_a_restart_and_a_replica_embed_only_what_changed() {
    let endpoint = FakeEmbeddings::serve().await;
    let mounted = serving(&endpoint.config(), &NOTES).await;
    let editor = mounted.caller("editor --trust 100").await;
    await_embedded(&editor).await;
    assert_eq!(endpoint.take_texts().len(), 4);

    editor
        .call("brain_edit", json!({"path": "Shop.md", "old": "a week", "new": "a month"}))
        .await
        .assert_allowed();
    await_embedded(&editor).await;
    assert_eq!(endpoint.take_texts(), ["Shop > Returns\nWe refund within a month."]);

    editor
        .call("brain_move", json!({"path": "Shop.md", "to": "Work/Store.md"}))
        .await
        .assert_allowed();
    await_embedded(&editor).await;
    let mounted = mounted.restart().await;
    mounted.install.succeeds("brain reindex").await;
    for server in [&mounted.server, &mounted.install.serve().await] {
        assert_eq!(server.agent(&mounted.key).find("money").await[0], "Work/Store.md");
    }
    assert_eq!(endpoint.take_texts(), ["money"; 2]);
}

#[tokio::test]
async fn with_a_dead_endpoint_writes_and_words_go_on_and_each_says_so_until_it_is_back() {
    let endpoint = FakeEmbeddings::serve().await;
    endpoint.set_down(true);
    let mounted = serving(&(endpoint.config() + "[tenants.acme.brain]"), &NOTES).await;
    mounted.install.user("olga --role owner");
    mounted.caller("chat --tenant acme").await.capture("A heron").await.assert_allowed();
    mounted.agent.capture("Buy milk").await.assert_allowed();
    mounted.agent.await_found("heron").await;

    let found = search(&mounted.agent, "heron", "meaning").await;
    assert_eq!(
        (each(&found["results"], "path"), &found["pending"]),
        (vec!["Marsh.md".to_owned()], &json!(4))
    );
    assert_mentions(found["notice"].as_str().unwrap(), "by words alone");
    mounted.await_log("HTTP 503").await;
    let overview = Person::sign_in(&mounted.server, "olga").await.page("/console").await;
    assert_mentions(&overview, "Search by meaning is held up");
    assert_mentions(&overview, "of 5 notes are done");
    assert_mentions(
        &mounted.install.fails("check").await,
        "the embeddings endpoint answered HTTP 503",
    );

    endpoint.set_down(false);
    await_embedded(&mounted.agent).await;
    assert_eq!(mounted.agent.find("bird").await[0], "Marsh.md");
}

#[tokio::test]
async fn a_missing_or_broken_model_is_named_and_search_goes_on_by_words() {
    for (setting, cause) in [
        ("model = './gone'", "there is no folder"),
        ("model = './broken'", "`llama`"),
        ("reranker = './gone'", "no folder"),
    ] {
        let mounted = serving(&format!("[search]\n{setting}"), &NOTES).await;
        mounted.install.files.write("broken/config.json", r#"{"model_type": "llama"}"#);
        mounted.agent.await_found("heron").await;

        assert!(search(&mounted.agent, "heron", "hybrid").await["notice"].is_string());
        assert_mentions(&mounted.install.fails("check").await, cause);
    }
}

#[tokio::test]
async fn a_setting_that_would_do_nothing_is_refused() {
    for (settings, key) in [
        ("model = 'a'\nzone = 'sovereign'", "search.url"),
        ("url = 'http://127.0.0.1:1/v1'", "search.model"),
    ] {
        let install = Install::with(&format!("[search]\n{settings}")).await;
        install.skip_final_verification();
        assert_mentions(&install.fails("check").await, key);
    }
}
