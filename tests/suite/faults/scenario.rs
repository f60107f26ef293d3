//! Calls that each have arguments of their own, judged by what the upstream saw.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::harness::{
    Agent, Door, FakeUpstream, Install, Mounted, Reply, Server, Signal, eventually,
};

const HUMAN_TOKEN: &str = "5c0e97a1d3b84f62a7e1c9d0b2f4e683";
const HANDSHAKE_REQUESTS: usize = 5;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(20);

pub struct FaultScenario {
    pub agents: Agents,
    pub upstream: FakeUpstream,
    server: Server,
    key: String,
    pub install: Install,
}

/// The agent and its human, at whichever server is the latest, and what the agent was told.
#[derive(Clone)]
pub struct Agents(Arc<Mutex<AgentState>>);

struct AgentState {
    agent: Agent,
    human: Agent,
    /// Each call's path, and its receipt.
    acknowledged: Vec<(String, String)>,
    refusals: usize,
}

pub struct AgentTask {
    path: String,
    stage: Stage,
}

enum Stage {
    Direct,
    ToHold,
    ToApprove(Value),
    ToRun(Value),
    Done,
}

pub struct Load(JoinSet<()>, CancellationToken);

pub struct LedgerFindings {
    /// Intents with another outcome, or none yet.
    pub outcomes_not_ok: usize,
}

impl AgentTask {
    pub fn direct() -> Self {
        Self { path: uuid::Uuid::new_v4().to_string(), stage: Stage::Direct }
    }

    pub fn approved() -> Self {
        Self { stage: Stage::ToHold, ..Self::direct() }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done)
    }
}

impl Agents {
    /// False if it met a setback. A direct call is never repeated, and an approved one is pressed
    /// for, two at a time, until the server says that it has run.
    pub async fn step(&self, task: &mut AgentTask) -> bool {
        let (agent, human) = {
            let told = self.0.lock().unwrap();
            (told.agent.clone(), told.human.clone())
        };
        let (path, arguments) = (&task.path, json!({"path": task.path}));
        let next = match &task.stage {
            Stage::Direct => {
                task.stage = Stage::Done;
                return self.call(&agent, path, "up_write", arguments).await.is_some();
            }
            Stage::ToHold => self.call(&agent, path, "up_delete", arguments).await.map(|held| {
                Stage::ToApprove(held.http.rpc_result()["_meta"]["doorward/approval"].take())
            }),
            Stage::ToApprove(request) => {
                let id = request["approvalRequestId"].as_str().unwrap();
                let body = json!({"decision": "APPROVE", "actionDigest": request["actionDigest"]});
                let deciding = human.post(&format!("/human/approvals/{id}/decision"));
                let decided = deciding.body(body.to_string()).attempt().await;
                let stands = decided.is_ok_and(|decided| matches!(decided.status, 200 | 409));
                stands.then(|| Stage::ToRun(json!({"approvalRequestId": id})))
            }
            Stage::ToRun(named) => {
                let modern = agent.through(Door::ModernMcp);
                let run = |agent| self.call(agent, path, "held_run", named.clone());
                let (one, other) = tokio::join!(run(&agent), run(&modern));
                one.and(other).map(|_| Stage::Done)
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

impl FaultScenario {
    pub async fn on(install: Install) -> Self {
        let upstream = FakeUpstream::new();
        install.configure(&format!("human_token = '{HUMAN_TOKEN}'\n{}", upstream.config("up")));
        let Mounted { agent, key, server, install } = Mounted::on(install, "up_delete").await;
        let told = AgentState {
            agent,
            human: server.agent(HUMAN_TOKEN),
            acknowledged: Vec::new(),
            refusals: 0,
        };
        Self { agents: Agents(Arc::new(told.into())), upstream, server, key, install }
    }

    pub fn load(&self) -> Load {
        let mut load = Load(JoinSet::new(), CancellationToken::new());
        for task in [AgentTask::direct, AgentTask::approved as fn() -> AgentTask].repeat(3) {
            let (agents, finish) = (self.agents.clone(), load.1.clone());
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

    pub async fn await_runs(&self, more: usize) {
        // A server that has just started also makes a few requests to get to know its upstream.
        let goal = self.upstream.count_requests() + more + HANDSHAKE_REQUESTS;
        eventually("more calls have run", async || self.upstream.count_requests() >= goal).await;
    }

    pub async fn restart(self, signal: Signal) -> Self {
        assert_eq!(self.server.stop(signal).await.success(), signal == Signal::SIGTERM);
        let server = self.install.serve().await;
        let mut told = self.agents.0.lock().unwrap();
        (told.agent, told.human) = (server.agent(&self.key), server.agent(HUMAN_TOKEN));
        drop(told);
        Self { server, ..self }
    }

    /// Without this, a server that ran nothing would keep every promise.
    async fn await_recovery(&self) {
        for task in [AgentTask::direct, AgentTask::approved] {
            let is_acknowledged = async || {
                let mut task = task();
                while !task.is_done() && self.agents.step(&mut task).await {}
                let told = self.agents.0.lock().unwrap();
                told.acknowledged.iter().any(|(path, _)| *path == task.path)
            };
            eventually("a call runs again", is_acknowledged).await;
        }
    }

    pub async fn judge(&self) -> LedgerFindings {
        self.await_recovery().await;
        let path = |call: &Value| call["params"]["arguments"]["path"].as_str().unwrap().to_owned();
        let runs: Vec<_> = self.upstream.calls().iter().map(|call| path(&call.json)).collect();
        let mut unexplained: HashSet<_> = runs.iter().collect();
        assert_eq!(unexplained.len(), runs.len(), "a call ran twice");

        let ledger = self.install.ledger().await;
        let id = |entry: &Value| entry["call"].as_str().unwrap().to_owned();
        let succeeded: HashSet<_> =
            ledger.iter().filter(|entry| entry["outcome"] == "ok").map(id).collect();
        let acknowledged = self.agents.0.lock().unwrap().acknowledged.clone();
        for (path, receipt) in &acknowledged {
            assert!(succeeded.contains(receipt), "the outcome of {receipt} is missing");
            assert!(unexplained.remove(path), "{receipt} was acknowledged twice, or never ran");
        }

        // Nobody was told of the other runs, so each must be found by its arguments' hash.
        let told: HashSet<_> = acknowledged.iter().map(|(_, receipt)| receipt).collect();
        let intents: Vec<_> =
            ledger.iter().filter(|entry| entry["event"] == "call.allowed").collect();
        let intended: HashSet<_> = intents.iter().copied().map(id).collect();
        assert!(succeeded.is_subset(&intended), "an outcome has no intent");
        for intent in intents.iter().filter(|intent| !told.contains(&id(intent))) {
            let salt = self.salt(&id(intent)).await;
            unexplained.retain(|path| {
                let hash =
                    Sha256::new_with_prefix(&salt).chain_update(json!({"path": path}).to_string());
                intent["arguments_hash"] != hex::encode(hash.finalize())
            });
        }
        assert!(unexplained.is_empty(), "these ran with no intent: {unexplained:?}");
        let approved = intents.iter().filter(|intent| intent["tool"] == "up_delete").count();
        println!("{} runs, {} acknowledged, {approved} approvals spent", runs.len(), told.len());
        LedgerFindings { outcomes_not_ok: intents.len() - succeeded.len() }
    }

    async fn salt(&self, call: &str) -> Vec<u8> {
        let receipt = self.server.agent(&self.key).post(&format!("/receipts/{call}")).method("GET");
        hex::decode(receipt.await.json()["salt"].as_str().unwrap()).unwrap()
    }
}

impl Load {
    pub async fn finish(self) {
        self.1.cancel();
        self.0.join_all().await;
    }
}
