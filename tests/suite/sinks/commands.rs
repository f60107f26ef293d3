use super::*;
use crate::harness::{Loki, ReceiverMode, assert_mentions};

#[tokio::test]
async fn check_tries_every_sink_and_sends_no_entry() {
    let (receiver, loki) = (Receiver::start().await, Loki::start().await);
    let config = format!("{COPY}{}[sinks.logs]\n{}", webhook(&receiver), loki.keys());
    let install = Install::with(&config).await;
    install.key("chat").await;
    let said = install.succeeds("check").await;
    for finding in ["sink audit: webhook", "sink copy: file", "sink logs: loki"] {
        assert_mentions(&said, finding);
    }
    assert_eq!(receiver.text() + &loki.text().await, "");
    assert!(!install.files.path("copy.jsonl").exists());

    receiver.behave(ReceiverMode::Fail(308));
    loki.front.behave(ReceiverMode::Fail(404));
    install.configure(&config.replace("copy.jsonl", "missing/copy.jsonl"));
    let said = install.fails("check").await;
    assert_mentions(&said, "sink audit: it answered 308; redirects are not followed");
    assert_mentions(&said, "sink copy: cannot write to `path`");
    assert_mentions(&said, "sink logs: it answered 404; check `url`");
}

#[tokio::test]
async fn a_list_shows_the_lag_before_any_server_has_run() {
    let install = Install::with(COPY).await;
    assert_eq!(status(&install, "copy").await["lag"], 0);
    install.key("chat").await;
    let table = install.succeeds("sink list").await;
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row, ["copy", "file", "1", "0", "-", "-"]);
}

#[tokio::test]
async fn a_sink_that_cannot_work_stops_the_start_and_no_secret_is_repeated() {
    let (install, receiver) = (Install::new().await, Receiver::start().await);
    for (keys, advice) in [
        ("kind = 'file'", "needs `path`"),
        ("kind = 'loki', url = 'hush:3100'", "`url` must be an http or https address"),
        ("kind = 'loki', url = 'URL', password = 'hush'", "either `token`, or `username`"),
        (r#"kind = 'loki', url = 'URL', token = "hush\nhush""#, "`token` must be one line"),
        ("kind = 'ntfy', url = 'URL/hush', topic = 'a'", "write `topic` apart"),
        ("kind = 'ntfy', url = 'URL', topic = 'hush hush'", "`topic` has 1 to 64"),
        ("kind = 'webhook', url = 'URL'", "needs `secret`"),
        ("kind = 'webhook', url = 'URL', secret = 'hush'", "`secret` must be `whsec_`"),
    ] {
        install.configure(&format!("sinks.a = {{ {} }}", keys.replace("URL", &receiver.url)));
        let said = install.fails("serve").await;
        assert_mentions(&said, "`sinks.a`");
        assert_mentions(&said, advice);
        assert!(!said.contains("hush"), "{said}");
    }
}
