//! A connection that takes all that it can is told to wait, and the others are still served.

use futures_util::future::join_all;
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::{
    harness::{
        Answer, Door, FakeUpstream, Install, Mounted, Response, Server, assert_mentions, eventually,
    },
    telemetry::METRICS,
};

const MIB: usize = 1 << 20;

/// Sends the head of a request and this much of its body, and reads nothing.
async fn stall(server: &Server, key: &str, length: usize, body: &[u8]) -> TcpStream {
    let mut client = TcpStream::connect(server.url().trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {key}\r\n\
         content-length: {length}\r\n\r\n"
    );
    // A request that is turned away is not read to its end.
    let _ = client.write_all(&[head.as_bytes(), body].concat()).await;
    client
}

async fn counted_as_crowded(server: &Server) -> u64 {
    let page = server.metrics().await;
    let count = page.lines().find_map(|line| line.strip_prefix("doorward_crowded_requests_total "));
    count.unwrap().parse().unwrap()
}

#[track_caller]
fn assert_told_to_wait(response: &Response) {
    assert_eq!((response.status, response.header("retry-after")), (429, "1"), "{response:?}");
    assert_mentions(&response.text, "nothing ran");
    assert_eq!(response.header("connection"), "close");
}

#[tokio::test]
async fn a_connection_that_fills_its_slots_at_an_upstream_is_told_to_wait_and_starves_nobody() {
    let upstream = FakeUpstream::new();
    let config = format!("{METRICS}{}", upstream.config("up"));
    let mounted = Mounted::offering("up_write", &config).await;
    upstream.answer("write", Answer::Hold);
    let body = mounted.agent.message("tools/call", json!({"name": "up_write"})).to_string();
    // A legacy call runs on when its client hangs up, so few sockets need stay open here.
    for _ in 0..4 {
        let seated = upstream.calls().len();
        let calls =
            (0..128).map(|_| stall(&mounted.server, &mounted.key, body.len(), body.as_bytes()));
        let _callers = join_all(calls).await;
        upstream.await_holding(seated + 128).await;
    }

    assert_eq!(counted_as_crowded(&mounted.server).await, 0);
    assert_told_to_wait(&mounted.call("up_read").await.http);
    assert_eq!(counted_as_crowded(&mounted.server).await, 1);
    mounted.agent.capture("Another source has its own seats").await.assert_allowed();
    mounted.caller("other").await.call("up_read", json!({})).await.assert_allowed();
    assert_eq!(mounted.events("call.allowed").await.len(), 512 + 2);

    upstream.answer("write", Answer::Echo);
    eventually("seats are free", async || mounted.call("up_read").await.http.status == 200).await;
}

#[tokio::test]
async fn stalled_uploads_use_up_only_their_own_connections_memory_and_give_it_back() {
    let install = Install::with(METRICS).await;
    let (rude, polite) = (install.key("rude").await, install.key("polite").await);
    let server = install.serve().await;
    let (large, part) = ("x ".repeat(MIB / 2), vec![b' '; MIB / 2]);
    let upload = async |key, door| {
        let agent = server.agent(key).through(door);
        agent.call_request("capture", &json!({"contents": large}).to_string()).await
    };

    let mut stalled = Vec::new();
    for door in Door::ALL {
        let before = counted_as_crowded(&server).await;
        let mut answer = upload(&rude, door).await;
        while answer.status != 429 {
            assert!(stalled.len() < 100, "it is never crowded");
            stalled.extend(join_all((0..8).map(|_| stall(&server, &rude, MIB, &part))).await);
            answer = upload(&rude, door).await;
        }
        assert_told_to_wait(&answer);
        assert!(counted_as_crowded(&server).await > before);
        assert_mentions(&upload(&polite, door).await.text, "invalid_arguments");
    }
    server.agent(&rude).capture("Small requests still pass").await.assert_allowed();

    drop(stalled);
    eventually("there is room", async || upload(&rude, Door::Rest).await.status == 422).await;
}

#[tokio::test]
async fn a_reload_does_not_forget_what_stalled_uploads_hold() {
    let install = Install::new().await;
    let rude = install.key("rude").await;
    let mut server = install.serve().await;
    let (agent, part) = (server.agent(&rude), vec![b' '; MIB / 2]);
    let large = json!({"contents": "x ".repeat(MIB)}).to_string();
    let mut stalled = Vec::new();
    while agent.call_request("capture", &large).await.status != 429 {
        assert!(stalled.len() < 100, "it is never crowded");
        stalled.push(stall(&server, &rude, MIB, &part).await);
    }
    // That refusal may be owed in part to the request before it, which was still letting go.
    for _ in 0..8 {
        stalled.push(stall(&server, &rude, MIB, &part).await);
        assert_eq!(server.get("/readyz").await.status, 200);
    }
    assert!(server.reload(&install, "").await);
    assert_told_to_wait(&agent.call_request("capture", &large).await);
}

#[tokio::test]
async fn results_that_nobody_reads_are_dropped_past_their_connections_share() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    let result = json!({"content": [{"type": "text", "text": "x".repeat(15 * MIB)}]});
    upstream.answer("read", Answer::Result(result.to_string()));
    let body = mounted.agent.message("tools/call", json!({"name": "up_read"})).to_string();

    let mut unread = Vec::new();
    for _ in 0..4 {
        let client = stall(&mounted.server, &mounted.key, body.len(), body.as_bytes()).await;
        client.peek(&mut [0]).await.unwrap();
        unread.push(client);
    }
    let dropped = mounted.call("up_read").await;
    assert_eq!((dropped.verdict.as_str(), dropped.is_error), ("allowed", true));
    assert_mentions(&dropped.http.text, "The call ran, but its result was dropped");
    assert!(!mounted.caller("other").await.call("up_read", json!({})).await.is_error);
}
