//! Agents and their human at work. Each call has arguments of its own, by which it is found again.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::harness::{Agent, Door, Reply, eventually};

pub const STANDING_CALLS: usize = 3;
/// How the path starts in a call that flow control must hold.
pub const LEAK: &str = "leak-";
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(20);

/// At whichever server is the latest, with what they were told.
#[derive(Clone)]
pub struct Agents(pub Arc<Mutex<AgentState>>);

pub struct AgentState {
    pub callers: Callers,
    /// Each call's path, and its receipt.
    pub acknowledged: Vec<(String, String)>,
    /// The approvals of which it was told that they have run.
    pub spent: Vec<Value>,
    pub refusals: usize,
}

#[derive(Clone)]
pub struct Callers {
    pub agent: Agent,
    pub human: Agent,
    /// A second agent, which gets marked, and its connection's id.
    pub reader: (Agent, String),
}

pub struct AgentTask {
    pub path: String,
    stage: Stage,
}

enum Stage {
    Direct,
    ToHold,
    ToApprove(Value),
    ToRun(Value),
    ToSend,
    ToApproveStanding(Value),
    ToLiftMarks,
    ToGetMarked,
    ToLeak,
    Done,
}

pub struct Load(JoinSet<()>, CancellationToken);

impl AgentTask {
    pub fn direct() -> Self {
        Self { path: new_path(), stage: Stage::Direct }
    }

    pub fn approved() -> Self {
        Self { stage: Stage::ToHold, ..Self::direct() }
    }

    pub fn on_a_standing_approval() -> Self {
        Self { stage: Stage::ToSend, ..Self::direct() }
    }

    pub fn leaking() -> Self {
        Self { stage: Stage::ToLiftMarks, ..Self::direct() }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done)
    }
}

impl Agents {
    /// Runs each of these over and over.
    pub fn load(&self, tasks: impl IntoIterator<Item = fn() -> AgentTask>) -> Load {
        let mut load = Load(JoinSet::new(), CancellationToken::new());
        for task in tasks {
            let (agents, finish) = (self.clone(), load.1.clone());
            load.0.spawn(async move {
                let mut current = task();
                while !finish.is_cancelled() {
                    if !agents.step(&mut current).await {
                        tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                    }
                    if current.is_done() {
                        current = task();
                    }
                }
            });
        }
        load
    }

    /// False if it met a fault. A direct call is never repeated, and an approved one is tried, two
    /// at a time, until the server says that it has run.
    pub async fn step(&self, task: &mut AgentTask) -> bool {
        let Callers { agent, human, reader: (reader, reader_id) } =
            self.0.lock().unwrap().callers.clone();
        let path = &task.path;
        let call = async |agent, tool, path: &str| {
            self.call(agent, path, tool, json!({"path": path})).await
        };
        let next = match &task.stage {
            Stage::Direct => {
                task.stage = Stage::Done;
                return call(&agent, "up_write", path).await.is_some();
            }
            Stage::ToHold => call(&agent, "up_delete", path)
                .await
                .map(|held| Stage::ToApprove(request_in(&held))),
            Stage::ToApprove(request) => {
                let named = json!({"approvalRequestId": request["approvalRequestId"]});
                approve(&human, request, Value::Null).await.then_some(Stage::ToRun(named))
            }
            Stage::ToRun(named) => {
                let modern = agent.through(Door::ModernMcp);
                let run = |agent| self.call(agent, path, "held_run", named.clone());
                let (one, other) = tokio::join!(run(&agent), run(&modern));
                for reply in one.iter().chain(&other) {
                    assert_ne!(reply.verdict, "approval_required", "an approval was lost");
                    self.0.lock().unwrap().spent.push(named["approvalRequestId"].clone());
                }
                one.and(other).map(|_| Stage::Done)
            }
            Stage::ToSend => {
                let paths = [new_path(), new_path()];
                let replies = tokio::join!(
                    call(&agent, "up_send", &paths[0]),
                    call(&agent, "up_send", &paths[1])
                );
                replies.0.zip(replies.1).map(|(one, other)| {
                    let held =
                        [one, other].into_iter().find(|it| it.verdict == "approval_required");
                    held.map_or(Stage::Done, |held| Stage::ToApproveStanding(request_in(&held)))
                })
            }
            Stage::ToApproveStanding(request) => {
                let standing = json!({"for": "20s", "calls": STANDING_CALLS, "same": []});
                approve(&human, request, standing).await.then_some(Stage::ToSend)
            }
            Stage::ToLiftMarks => {
                let lift =
                    human.post(&format!("/admin/connections/{reader_id}/marks")).method("DELETE");
                // After a lift whose answer was lost, there is none to lift.
                let lifted =
                    lift.attempt().await.is_ok_and(|it| matches!(it.status, 200 | 409 | 422));
                lifted.then_some(Stage::ToGetMarked)
            }
            // It is held if an earlier try, whose answer was lost, has set the mark.
            Stage::ToGetMarked => {
                call(&reader, "up_read", &new_path()).await.map(|_| Stage::ToLeak)
            }
            Stage::ToLeak => {
                call(&reader, "up_write", &format!("{LEAK}{path}")).await.map(|_| Stage::Done)
            }
            Stage::Done => Some(Stage::Done),
        };
        next.map(|next| task.stage = next).is_some()
    }

    async fn call(&self, agent: &Agent, path: &str, tool: &str, arguments: Value) -> Option<Reply> {
        let reply = agent.try_call(tool, arguments).await.ok()?;
        let mut told = self.0.lock().unwrap();
        match reply.verdict.as_str() {
            "allowed" if !reply.is_error => {
                told.acknowledged.push((path.into(), reply.receipt().into()))
            }
            "allowed" | "approval_required" | "approval_consumed" => {}
            "ledger_unavailable" | "outcome_unrecorded" => {
                told.refusals += 1;
                return None;
            }
            _ => panic!("no answer for a fault: {reply:?}"),
        }
        Some(reply)
    }

    /// Waits until so many more calls have been refused for want of the ledger.
    pub async fn await_refusals(&self, more: usize) {
        let refusals = || self.0.lock().unwrap().refusals;
        let goal = refusals() + more;
        eventually("calls are refused", async || refusals() >= goal).await;
    }
}

impl Load {
    pub async fn finish(self) {
        self.1.cancel();
        self.0.join_all().await;
    }
}

fn new_path() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn request_in(held: &Reply) -> Value {
    held.http.rpc_result()["_meta"]["doorward/approval"].take()
}

/// Whether the decision stands.
async fn approve(human: &Agent, request: &Value, standing: Value) -> bool {
    let id = request["approvalRequestId"].as_str().unwrap();
    let body = json!({"decision": "APPROVE", "actionDigest": request["actionDigest"], "standing": standing});
    let deciding = human.post(&format!("/human/approvals/{id}/decision"));
    let decided = deciding.body(body.to_string()).attempt().await;
    decided.is_ok_and(|decided| matches!(decided.status, 200 | 409))
}
