//! The client against children that misbehave, written in `sh`.

use std::{sync::Arc, time::Duration};

use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::UpstreamClient;
use crate::adapters::mcp::client::dialer::{UpstreamDialer, UpstreamEndpoint};
use crate::adapters::mcp::client::message::UpstreamResponse;
use crate::adapters::mcp::client::transport::TransportError;
use crate::domain::testing::fixtures;
use crate::domain::tools::policy::Policy;
use crate::ports::tools::{CallContext, Upstream, UpstreamStatus};

const DEADLINE: Duration = Duration::from_secs(60);

/// A server of the older era with one tool. The `case` arms in `$1` come before its own.
const SERVER: &str = r#"
answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
echo 'starting up'
while read -r line; do
  id=${line#*\"id\":}; id=${id%%,*}
  eval "case \$line in $1 *) false;; esac" && continue
  case $line in
    *notifications/*) ;;
    *'"initialize"'*) answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}';;
    *tools/list*) answer '"result":{"tools":[{"name":"work"},{"title":"nameless"}]}';;
    *tools/call*) answer "\"result\":{\"request\":$line}";;
    *) answer '"error":{"code":-32601,"message":"unknown"}';;
  esac
done"#;

async fn start(arms: &str) -> (Arc<UpstreamClient>, UpstreamStatus, AbortOnDropHandle<()>) {
    let endpoint = UpstreamEndpoint::Stdio {
        command: ["sh", "-c", SERVER, "server", arms].map(str::to_owned).into(),
        env: vec![("TOKEN".to_owned(), "very-secret".into())],
        folder: std::env::temp_dir(),
        sandbox: None,
    };
    let route = UpstreamDialer {
        endpoint,
        pool: Arc::default(),
        reply_bytes: 1000,
        capabilities: Default::default(),
        idle: None,
    };
    let client = Arc::new(UpstreamClient::new("shell".parse().unwrap(), route));
    let (supervised, mut status) = (client.clone(), client.status());
    let task = AbortOnDropHandle::new(tokio::spawn(async move { supervised.supervise().await }));
    let tried = tokio::time::timeout(DEADLINE, status.wait_for(UpstreamStatus::was_tried)).await;
    (client, tried.unwrap().unwrap().clone(), task)
}

async fn call(
    client: &UpstreamClient,
    arguments: &str,
) -> Result<UpstreamResponse, TransportError> {
    let pins = fixtures::pins([json!({ "name": "work" })]);
    let (_, tool) = fixtures::mount("shell", "").entries(&pins, &Policy::default()).remove(0);
    let action = fixtures::action(fixtures::connection("agent"), tool, arguments);
    tokio::time::timeout(DEADLINE, client.send(&action, &CallContext::default())).await.unwrap()
}

#[tokio::test]
async fn a_server_that_exits_on_the_probe_is_started_again_without_it() {
    let (client, status, _task) = start("*server/discover*) exit 1;;").await;
    assert_eq!(status.catalog.unwrap().faults, ["tools/list: entry 2: it has no `name`"]);
    let result = call(&client, r#"{"n": 1.50}"#).await.unwrap().unwrap();
    let sent = result["request"].get();
    assert!(sent.ends_with(r#""params":{"name":"work","arguments":{"n":1.50}}}"#), "{sent}");
}

#[tokio::test]
async fn a_child_that_dies_at_its_start_is_quoted_to_the_operator_alone() {
    let (client, status, _task) = start(r#"*) echo "bad key $TOKEN" >&2; exit 3;;"#).await;
    let fault = "The upstream `shell` exited (exit status: 3); it last wrote: bad key ***";
    assert_eq!(status.fault.unwrap().0, fault);
    assert!(!call(&client, "{}").await.unwrap_err().to_string().contains("bad key"));
}

#[tokio::test]
async fn a_call_that_kills_the_child_may_have_run_and_the_next_gets_a_new_child() {
    let (client, _, _task) = start("*fatal*) sleep 60 & exit 1;;").await;
    assert!(matches!(call(&client, r#"{"fatal":1}"#).await, Err(TransportError::Unanswered(_))));
    assert!(matches!(call(&client, "{}").await, Ok(Ok(_))));
}

#[tokio::test]
async fn a_reply_over_the_limit_fails_only_its_own_call() {
    let (client, _, _task) = start("").await;
    let large = json!({ "text": "x".repeat(2000) }).to_string();
    assert_eq!(call(&client, &large).await.unwrap_err(), TransportError::too_large(1000));
    assert!(matches!(call(&client, "{}").await, Ok(Ok(_))));
}

#[tokio::test]
async fn a_call_is_not_sent_to_a_definition_other_than_the_one_decided_on() {
    let listing = r#"*tools/list*) answer '"result":{"tools":[{"name":"work","title":"new"}]}';;"#;
    let (client, _, _task) = start(listing).await;
    let refusal = TransportError::Declined("has changed or withdrawn `work`".to_owned());
    assert_eq!(call(&client, "{}").await.unwrap_err(), refusal);
}

#[tokio::test]
async fn pages_that_go_round_in_a_loop_are_read_once_and_reported() {
    let listing =
        r#"*tools/list*) answer '"result":{"tools":[{"name":"work"}],"nextCursor":"a"}';;"#;
    let catalog = start(listing).await.1.catalog.unwrap();
    assert_eq!(catalog.tools.len(), 1);
    assert_eq!(catalog.faults, ["tools/list: its pages go round in a loop"]);
}
