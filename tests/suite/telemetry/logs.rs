use serde_json::Value;

use crate::harness::{Install, Signal, assert_mentions, eventually};

const JSON: &str = "[telemetry]\nlog_format = 'json'\n";

fn messages(log: &str) -> String {
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
    lines.map(|line| format!("{} {}\n", line["level"], line["message"])).collect()
}

#[tokio::test]
async fn on_request_every_line_of_the_server_is_json() {
    let mut install = Install::with(JSON).await;
    install.key("chat").await;
    install.set_env("DOORWARD_PORT", "1");
    let mut server = install.serve().await;
    install.configure("");
    server.signal(Signal::SIGHUP);
    eventually("it has reloaded", async || server.stderr().contains("config reloaded")).await;

    let said = messages(&server.stderr());
    assert_mentions(&said, r#""WARN" "DOORWARD_PORT is not a setting"#);
    assert_mentions(&said, r#""INFO" "Listening on http://"#);
    assert_mentions(&said, "`telemetry` has changed, and needs a restart");
}

#[tokio::test]
async fn a_config_that_does_not_load_is_still_reported_as_json() {
    let mut install = Install::with(&format!("colour = 1\n{JSON}")).await;
    assert_mentions(&messages(&install.fails("serve").await), r#""ERROR" "`colour`"#);

    install.configure("not toml");
    install.set_env("DOORWARD_TELEMETRY__LOG_FORMAT", "JSON");
    assert_mentions(&messages(&install.fails("serve").await), "doorward.toml");
}

#[tokio::test]
async fn a_first_key_is_shown_to_a_person_and_is_in_no_json_line() {
    let install = Install::with(JSON).await;
    let server = install.serve().await;
    eventually("the banner is over", async || server.stderr().ends_with("}\n")).await;
    let log = server.stderr();
    let (banner, logged) = log.split_once("\n{").unwrap();
    assert_mentions(banner, "Your first key");
    let key = banner.split_once("Bearer ").unwrap().1.split_once('"').unwrap().0;
    assert!(!logged.contains(key));
}

#[tokio::test]
async fn a_level_that_does_not_exist_is_refused_with_those_that_do() {
    let mut install = Install::new().await;
    install.set_env("DOORWARD_LOG", "loud");
    for command in ["serve", "check"] {
        assert_mentions(&install.fails(command).await, "DOORWARD_LOG is not a level; write off,");
    }
    install.set_env("DOORWARD_LOG", " Debug ");
    install.succeeds("check").await;
}
