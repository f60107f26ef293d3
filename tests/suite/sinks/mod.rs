//! Sending the ledger elsewhere.

mod commands;
mod delivery;
mod loki;
mod ntfy;
mod outages;
mod webhook;

use std::{ops::Range, time::Duration};

use serde_json::Value;

use crate::harness::{Database, Install, Mounted, Receiver, eventually};

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const COPY: &str = "[sinks.copy]\nkind = 'file'\npath = 'copy.jsonl'\n";
const CHECKPOINT: &str = r#"{"event":"checkpoint","#;
/// A built-in tool that is cheap to call.
const TOOL: &str = "held_list";

/// The table of a webhook `audit`. Further settings may follow it.
fn webhook(receiver: &Receiver) -> String {
    format!("[sinks.audit]\nkind = 'webhook'\nurl = '{}'\nsecret = '{SECRET}'\n", receiver.url)
}

async fn serving(config: &str) -> Mounted {
    Mounted::offering(TOOL, config).await
}

/// The sink's row in `sink list`.
async fn status(install: &Install, name: &str) -> Value {
    let sinks = install.list("sink list").await;
    sinks.as_array().unwrap().iter().find(|sink| sink["name"] == name).unwrap().clone()
}

async fn await_caught_up(install: &Install, name: &str) {
    let has_no_lag = async || status(install, name).await["lag"] == 0;
    eventually(&format!("{name} has caught up"), has_no_lag).await;
}

async fn await_error(install: &Install, name: &str, text: &str) {
    let is_reported = async || status(install, name).await["last_error"].to_string().contains(text);
    eventually(&format!("{name} reports {text:?}"), is_reported).await;
}

/// The lines that are not checkpoints.
fn entries(text: &str) -> Vec<String> {
    text.lines().filter(|line| !line.starts_with(CHECKPOINT)).map(str::to_owned).collect()
}

async fn exported(install: &Install) -> Vec<String> {
    entries(&install.succeeds("ledger export").await)
}

/// Replaces text in the stored entries at these indexes, which breaks the chain.
async fn rewrite(install: &Install, indexes: Range<usize>, old: &str, new: &str) {
    install.skip_final_verification();
    let line = match install.database {
        Database::Sqlite(_) => {
            format!("CAST(replace(CAST(line AS TEXT), '{old}', '{new}') AS BLOB)")
        }
        Database::Postgres { .. } => {
            format!("convert_to(replace(convert_from(line, 'UTF8'), '{old}', '{new}'), 'UTF8')")
        }
    };
    let range = format!("idx >= {} AND idx < {}", indexes.start, indexes.end);
    install.database.execute(&format!("UPDATE ledger SET line = {line} WHERE {range}")).await;
}

/// Makes the entries at these indexes as old as an outage of that length would.
async fn backdate(install: &Install, indexes: Range<usize>, age: Duration) {
    let then = format!(r#""time":"{}","was":"#, jiff::Timestamp::now() - age);
    rewrite(install, indexes, r#""time":"#, &then).await;
}
