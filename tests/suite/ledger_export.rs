//! Asking the ledger a question.

use serde_json::Value;

use crate::harness::{Install, each};

async fn principals(install: &Install, filters: &str) -> Vec<String> {
    let export = install.succeeds(&format!("ledger export {filters}")).await;
    let entries = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    each(&entries.collect(), "principal")
}

#[tokio::test]
async fn an_export_answers_who_read_a_confidential_note() {
    let install = Install::new().await;
    for note in ["Clients/Café.md", "Clients/Other.md"] {
        install.brain().write(note, "---\nclassification: confidential\n---\nTerms");
    }
    install.brain().write("Plan.md", "Steps");
    let laptop = install.key("laptop --zone sovereign").await;
    let desktop = install.key("desktop --zone sovereign").await;
    let chat = install.key("chat").await;
    let server = install.serve().await;
    server.agent(&laptop).read("Clients/Café.md").await.assert_allowed();
    server.agent(&desktop).read("Clients/Other.md").await.assert_allowed();
    server.agent(&chat).read("Plan.md").await.assert_allowed();
    assert!(server.agent(&chat).read("Clients/Café.md").await.is_error);

    for (filters, readers) in [
        ("--classification confidential --note Clients/Café.md", &["key:laptop"][..]),
        ("--classification CONFIDENTIAL --note clients/CAFE\u{301}.MD", &["key:laptop"]),
        ("--classification confidential", &["key:laptop", "key:desktop"]),
        ("--classification confidential --principal key:desktop", &["key:desktop"]),
        ("--note Plan.md", &["key:chat"]),
        ("--note Plan.md --classification confidential", &[]),
    ] {
        assert_eq!(principals(&install, filters).await, readers, "{filters}");
    }
}

#[tokio::test]
async fn an_export_is_bounded_by_a_time_a_date_or_a_span() {
    let install = Install::new().await;
    install.key("chat").await;
    let time = install.ledger().await[0]["time"].as_str().unwrap().to_owned();
    let (date, _) = time.split_once('T').unwrap();
    for (filters, count) in [
        (format!("--since {time} --until {time}"), 1),
        (format!("--since {date} --until {date}"), 1),
        ("--since 24h".into(), 1),
        ("--until 24h".into(), 0),
        ("--since 2999-01-01T00:00:00+02:00".into(), 0),
        ("--until 2001-01-01".into(), 0),
    ] {
        assert_eq!(principals(&install, &filters).await.len(), count, "{filters}");
    }
    assert_eq!(install.run("ledger export --since 2026-02-30").await.code, Some(2));
    assert!(
        install
            .run("ledger export --since 1d --until 2d")
            .await
            .stderr
            .contains("is after --until")
    );
}
