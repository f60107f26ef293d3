use std::{collections::HashMap, process::Command};

use serde_json::json;

use super::*;
use crate::harness::{Loki, ReceiverMode, assert_mentions, interop_folder};

#[tokio::test]
async fn a_webhook_replaces_loki_on_sighup_and_goes_on_where_it_left_off() {
    let (loki, receiver) = (Loki::start().await, Receiver::start().await);
    let mut mounted = serving(&format!("[sinks.audit]\n{}", loki.keys())).await;
    await_caught_up(&mounted.install, "audit").await;
    loki.front.behave(ReceiverMode::Hang);
    mounted.call(TOOL).await.assert_allowed();
    eventually("Loki hangs", async || loki.front.hanging() > 0).await;

    assert!(!mounted.reload(&webhook(&receiver).replace(SECRET, "short")).await);
    assert!(mounted.reload(&webhook(&receiver)).await);
    mounted.call(TOOL).await.assert_allowed();
    await_caught_up(&mounted.install, "audit").await;
    let (before, after) = (entries(&loki.text().await), entries(&receiver.text()));
    assert!(!before.is_empty() && after.len() >= 4);
    assert_eq!([before, after].concat(), exported(&mounted.install).await);
}

#[tokio::test]
#[ignore = "needs Python"]
async fn the_standard_webhooks_library_verifies_a_delivery_and_no_altered_one() {
    let receiver = Receiver::start().await;
    let mounted = serving(&webhook(&receiver)).await;
    await_caught_up(&mounted.install, "audit").await;
    let post = receiver.posts().remove(0);
    assert!(post.body.lines().count() > 1);
    let headers = post.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
    let headers: HashMap<_, _> = headers.collect();

    let verify = |body: &str| {
        let (files, script) = (&mounted.install.files, interop_folder().join("verify_webhook.py"));
        let delivery = json!({"secret": SECRET, "headers": headers, "body": body});
        files.write("delivery.json", delivery.to_string());
        Command::new("python").arg(script).arg(files.path("delivery.json")).output().unwrap()
    };
    let genuine = verify(&post.body);
    assert!(genuine.status.success(), "{genuine:?}");
    let altered = verify(&post.body.replace("key:chat", "key:else"));
    assert_mentions(&String::from_utf8_lossy(&altered.stderr), "No matching signature");
}
