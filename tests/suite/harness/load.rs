use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::json;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{Agent, Door, Install, Reply, eventually};

const WORKERS_PER_DOOR: usize = 2;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(20);

/// Concurrent captures through every door, until finished.
pub struct Load {
    workers: JoinSet<()>,
    finish: CancellationToken,
    answered: Arc<Mutex<Vec<(String, Reply)>>>,
}

/// Each capture that got an answer, with its content.
pub struct Answered(pub Vec<(String, Reply)>);

impl Load {
    /// Returns once captures are succeeding.
    pub async fn start(agent: &Agent) -> Self {
        let mut load = Self {
            workers: JoinSet::new(),
            finish: CancellationToken::new(),
            answered: Arc::default(),
        };
        for door in Door::ALL.repeat(WORKERS_PER_DOOR) {
            load.workers.spawn(work(
                agent.through(door),
                load.finish.clone(),
                load.answered.clone(),
            ));
        }
        load.await_more("allowed", 12).await;
        load
    }

    /// Waits for `count` more replies with this verdict.
    pub async fn await_more(&self, verdict: &str, count: usize) {
        let seen = || {
            let answered = self.answered.lock().unwrap();
            answered.iter().filter(|(_, reply)| reply.verdict == verdict).count()
        };
        let goal = seen() + count;
        eventually(&format!("{count} more captures are {verdict}"), async || seen() >= goal).await;
    }

    pub async fn finish(self) -> Answered {
        self.finish.cancel();
        self.workers.join_all().await;
        Answered(std::mem::take(&mut self.answered.lock().unwrap()))
    }
}

async fn work(agent: Agent, finish: CancellationToken, answered: Arc<Mutex<Vec<(String, Reply)>>>) {
    while !finish.is_cancelled() {
        let content = format!("Load {}", uuid::Uuid::new_v4().simple());
        let reply = agent.try_call("capture", json!({"content": content})).await.ok();
        let succeeded = reply.as_ref().is_some_and(|reply| !reply.is_error);
        answered.lock().unwrap().extend(reply.map(|reply| (content, reply)));
        if !succeeded {
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
        }
    }
}

impl Answered {
    pub fn assert_all_allowed(&self) {
        self.0.iter().for_each(|(_, reply)| reply.assert_allowed());
    }

    /// Asserts that each acknowledged capture has its note, its intent and its outcome.
    pub async fn assert_kept_by(&self, install: &Install) {
        let ledger = install.ledger().await;
        let recorded: HashSet<_> = ledger
            .iter()
            .filter(|entry| entry["event"] == "call.allowed" || entry["outcome"] == "ok")
            .map(|entry| (entry["call"].as_str().unwrap(), entry["event"].as_str().unwrap()))
            .collect();
        for (content, reply) in self.0.iter().filter(|(_, reply)| !reply.is_error) {
            assert!(install.brain().read(&reply.path()).contains(content), "{content} was lost");
            for event in ["call.allowed", "call.finished"] {
                assert!(recorded.contains(&(reply.receipt(), event)), "{content} has no {event}");
            }
        }
        let intents = recorded.iter().filter(|(_, event)| *event == "call.allowed").count();
        assert!(install.brain().notes().len() <= intents, "a note was written with no intent");
    }
}
