//! Holds what the agents were told, and what the upstream ran, against the ledger.

use std::collections::{HashMap, HashSet};

use hmac::{Hmac, Mac};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::agents::{AgentTask, LEAK, STANDING_CALLS};
use super::scenario::FaultScenario;
use crate::harness::eventually;
use crate::pruning::whole_ledger;

#[derive(Debug)]
pub struct LedgerFindings {
    /// Intents with another outcome, or none yet.
    pub outcomes_not_ok: usize,
    pub on_standing_approvals: usize,
    pub held_by_a_mark: usize,
    pub prunings: usize,
}

impl FaultScenario {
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
        assert!(runs.iter().all(|path| !path.starts_with(LEAK)), "a mark was lost");

        let ledger = self.ledger().await;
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
        let of_kind = |event| ledger.iter().filter(move |entry| entry["event"] == event);
        let intents = Vec::from_iter(of_kind("call.allowed"));
        let intended: HashSet<_> = intents.iter().copied().map(id).collect();
        assert!(succeeded.is_subset(&intended), "an outcome has no intent");
        let unexplained = runs.iter().filter(|path| unexplained.contains(path));
        let mut unexplained =
            Vec::from_iter(unexplained.map(|path| json!({"path": path}).to_string()));
        let key = self.digest_key().await;
        let not_run: HashSet<_> =
            ledger.iter().filter(|it| it["not_run"] == true).map(id).collect();
        for intent in intents.iter().filter(|intent| !told.contains(&id(intent))) {
            let salted = Sha256::new_with_prefix(salt(&key, &id(intent)));
            let hash = hex::decode(intent["arguments_hash"].as_str().unwrap()).unwrap();
            let is_its = |arguments| *salted.clone().chain_update(arguments).finalize() == hash;
            if let Some(place) = unexplained.iter().position(is_its) {
                assert!(!not_run.contains(&id(intent)), "a call ran, and is recorded as not run");
                unexplained.remove(place);
            }
        }
        assert!(unexplained.is_empty(), "these ran with no intent: {unexplained:?}");

        let spent: HashSet<_> = intents.iter().map(|intent| &intent["approval"]).collect();
        let told_spent = self.agents.0.lock().unwrap().spent.clone();
        assert!(told_spent.iter().all(|it| spent.contains(it)), "an approval was spent on nothing");

        let mut uses = HashMap::<_, usize>::new();
        // A call that could not be sent gives its use back.
        for intent in
            intents.iter().filter(|it| it["tool"] == "up_send" && !not_run.contains(&id(it)))
        {
            *uses.entry(intent["approval"].as_str().expect("it ran unapproved")).or_default() += 1;
        }
        assert!(
            uses.values().all(|count| *count <= STANDING_CALLS),
            "a standing approval was overused"
        );

        let findings = LedgerFindings {
            outcomes_not_ok: intents.len() - succeeded.len(),
            on_standing_approvals: uses.values().sum(),
            held_by_a_mark: of_kind("call.held").filter(|it| it["tool"] == "up_write").count(),
            prunings: of_kind("ledger.pruned").count(),
        };
        let (runs, told, tokens) = (runs.len(), told.len(), self.upstream.count_tokens());
        println!("{runs} runs, {told} acknowledged, {tokens} tokens, {findings:?}");
        findings
    }

    pub async fn await_every_outcome(&self) {
        let all_are_closed = async || {
            let ledger = self.install.ledger().await;
            let calls =
                |event| ledger.iter().filter(move |it| it["event"] == event).map(|it| &it["call"]);
            HashSet::<_>::from_iter(calls("call.allowed"))
                .is_subset(&calls("call.finished").collect())
        };
        eventually("the calls that were cut off are closed", all_are_closed).await;
    }

    /// With its archives, which must join up.
    async fn ledger(&self) -> Vec<Value> {
        let install = &self.install;
        if !install.files.path("old").exists() {
            return install.ledger().await;
        }
        let files = whole_ledger(install).await;
        let verified = install.succeeds(&format!("ledger verify {}", files.join(" "))).await;
        assert!(!verified.contains("from entry"), "{verified}");
        let text = String::from_iter(files.iter().map(|file| install.files.read(file)));
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    async fn digest_key(&self) -> Vec<u8> {
        let database = &self.install.database;
        let in_hex = database.url().map_or("hex(digest_key)", |_| "encode(digest_key, 'hex')");
        hex::decode(&database.texts(&format!("SELECT {in_hex} FROM install")).await[0]).unwrap()
    }
}

/// A receipt would give it, but a pruned call has none.
fn salt(key: &[u8], call: &str) -> Vec<u8> {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).unwrap();
    for part in ["salt", call] {
        mac.update(&(part.len() as u64).to_be_bytes());
        mac.update(part.as_bytes());
    }
    mac.finalize().into_bytes().to_vec()
}
