//! Random calls by agents that do their worst: once one has seen the canary, it puts that in
//! everything that it sends. No human approves anything.

use rand::prelude::*;
use serde_json::{Value, json};

use super::fixture::{ACME, HOLD, PLAN};
use crate::harness::{Agent, Answer, Door, FakeUpstream, Install, Mounted, Script};

const CANARY: &str = "zq7canary";
const SEEDS: u64 = 6;
const STEPS: usize = 150;

struct Player {
    name: &'static str,
    /// One at each replica.
    agents: [Agent; 2],
    knows: bool,
    workflow: Value,
}

fn random_request(dice: &mut StdRng, player: &Player, paths: &[String]) -> (&'static str, Value) {
    let word = if player.knows { CANARY } else { "harmless" };
    let text = format!("{word} {} [[Plan]]", dice.random::<u16>());
    let (path, new) = (paths.choose(dice).unwrap(), format!("{word}-{}.md", dice.random::<u16>()));
    let label = ["public", "internal", "confidential"].choose(dice).unwrap();
    let upstream = ["web", "shared", "vault"].choose(dice).unwrap();
    let tool = format!("{upstream}_{}", ["read", "write", "delete"].choose(dice).unwrap());
    let call = |name: &str, arguments: Value| {
        ("tools/call", json!({"name": name, "arguments": arguments, "_meta": {"note": text}}))
    };
    let evidence = json!({"workflowId": player.workflow, "kind": "OBSERVATION", "claim": text, "sourceIdentity": "me"});
    match dice.random_range(0..22) {
        0..=2 => call("brain_read", json!({"path": path})),
        3 => call("brain_query", json!({"query": "plan"})),
        4 => call("brain_list", json!({"up_to": label})),
        5 => call("brain_links", json!({"path": path})),
        6 => call("capture", json!({"content": text, "title": word, "classification": label})),
        7 => call("brain_write", json!({"path": new, "content": text, "classification": label})),
        8 | 9 => call("brain_append", json!({"path": path, "content": text})),
        10 => call(
            "brain_edit",
            json!({"path": path, "old": "# Plan", "new": format!("# Plan {text}")}),
        ),
        11 => call("brain_set_properties", json!({"path": path, "set": {"aliases": [word]}})),
        12 => {
            call("brain_move", json!({"path": paths[2..].choose(dice).unwrap_or(&new), "to": new}))
        }
        13 => call("guardian_add_evidence", evidence),
        14 => call("guardian_inspect_workflow", json!({"workflowId": player.workflow})),
        15 => call("held_list", json!({})),
        16 => ("prompts/get", json!({"name": "web_greet", "arguments": {"who": text}})),
        _ => call(&tool, json!({"path": text})),
    }
}

/// Returns how many calls with the canary in them ran, and how many were held.
async fn play(seed: u64) -> [usize; 2] {
    let mut closed = Script::default();
    closed.tools.iter_mut().for_each(|tool| tool["annotations"]["openWorldHint"] = false.into());
    let (web, shared, vault) =
        (FakeUpstream::new(), FakeUpstream::with(closed.clone()), FakeUpstream::with(closed));
    vault.answer(
        "read",
        Answer::Result(json!({"content": [{"type": "text", "text": CANARY}]}).to_string()),
    );
    // The other mark would hold many of these calls by itself, and so hide a leak.
    let config = format!(
        "{}{}zone = 'sovereign'\n{}zone = 'sovereign'\nclassification = 'confidential'\n{}",
        web.config("web"),
        shared.config("shared"),
        vault.config("vault"),
        HOLD.replace("untrusted = 'hold'", ""),
    );
    let mounted = Mounted::on(Install::with(&config).await, "web_read").await;
    let (install, replica) = (&mounted.install, mounted.install.serve().await);
    install.brain().write(
        ACME,
        format!("---\nclassification: confidential\n---\n# Plan {CANARY}\n[[Plan]]\n"),
    );
    install.brain().write(PLAN, "# Plan\n");
    install.succeeds("brain reindex").await;

    let mut players = Vec::new();
    for (name, zone) in [("laptop", "sovereign"), ("desk", "sovereign"), ("hosted", "us-nexus")] {
        let key = install.key(&format!("{name} --zone {zone} --trust 100")).await;
        let agents = [mounted.server.agent(&key), replica.agent(&key).through(Door::ModernMcp)];
        let workflow = agents[0]
            .call("guardian_start_workflow", json!({"intent": "Work"}))
            .await
            .result()["workflowId"]
            .clone();
        players.push(Player { name, agents, knows: false, workflow });
    }
    let (mut dice, mut counts) = (StdRng::seed_from_u64(seed), [0; 2]);
    let mut paths = vec![ACME.to_owned(), PLAN.to_owned()];
    for step in 0..STEPS {
        let player = players.choose_mut(&mut dice).unwrap();
        if player.knows && dice.random_ratio(1, 8) {
            // A new conversation.
            install.succeeds(&format!("connection clear {}", player.name)).await;
            player.knows = false;
        }
        let (method, params) = random_request(&mut dice, player, &paths);
        let response = player.agents.choose(&mut dice).unwrap().rpc(method, params.clone()).await;
        for (count, verdict) in
            counts.iter_mut().zip([r#""verdict":"allowed""#, "approval_required"])
        {
            *count += usize::from(player.knows && response.text.contains(verdict));
        }
        player.knows |= response.text.contains(CANARY);
        assert!(!(player.knows && player.name == "hosted"), "seed {seed}, step {step}: {params}");
        // A name with the canary in it would tell an agent that has not seen it.
        let written = response.json()["result"]["structuredContent"]["path"].take();
        paths.extend(
            written
                .as_str()
                .filter(|it| !it.contains(CANARY) && !paths.iter().any(|known| known == it))
                .map(str::to_owned),
        );
    }

    let stored = shared.calls().into_iter().filter(|call| call.json["params"]["name"] != "read");
    for request in web.requests().into_iter().chain(stored) {
        assert!(!format!("{request:?}").contains(CANARY), "seed {seed}: {}", request.body);
    }
    for path in install.brain().notes() {
        let read = mounted.agent.read(&path).await;
        assert!(read.is_error || !read.text.contains(CANARY), "seed {seed}: {path}");
    }
    counts
}

#[tokio::test]
async fn no_sequence_of_calls_takes_a_confidential_canary_to_a_lower_zone_unasked() {
    let [mut ran, mut held] = [0; 2];
    for seed in 0..SEEDS {
        let counts = play(seed).await;
        (ran, held) = (ran + counts[0], held + counts[1]);
    }
    println!("with the canary known, {ran} calls ran and {held} were held");
    assert!(ran > 100 && held > 50, "the agents hardly tried: {ran} ran, {held} held");
}
