//! Tests of the real binary from outside, as its users meet it. They run on SQLite, or on Postgres
//! when `TEST_POSTGRES_URL` is set. `scripts/test-services` runs the ignored ones too.

#![cfg(test)]

mod harness;

mod approvals;
mod backup;
mod bad_input;
mod brain;
mod brain_commands;
mod checkpoints;
mod config;
mod conformance;
mod connections;
mod console;
mod db_copy;
mod deploy;
mod doors;
mod durability;
mod faults;
mod flow;
mod gitea;
mod http;
mod init;
mod jwt;
mod key_rotation;
mod layers;
mod ledger;
mod ledger_export;
mod lifecycle;
mod manual;
mod mcp_legacy;
mod mcp_modern;
mod mcp_relay;
mod neighbours;
mod notes;
mod oauth;
mod official_clients;
mod overload;
mod postgres;
mod pruning;
mod receipts;
mod released;
mod replicas;
mod signing_key;
mod sinks;
mod stdio;
mod teams;
mod telemetry;
mod tenants;
mod upgrading;
mod upstreams;
