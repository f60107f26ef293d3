//! The commands. Data goes to standard output, and everything else to standard error.

mod approval;
mod approval_text;
mod backup;
mod brain;
mod caller;
mod check;
mod client;
mod commands;
mod connect_upstreams;
mod connection;
mod db;
mod explain;
mod health;
mod input;
mod key;
mod ledger;
mod options;
mod output;
mod password;
mod receipt;
mod restore;
mod serve;
mod sink;
mod startup_banner;
mod stdio;
mod telemetry;
#[cfg(test)]
mod tests;
mod tool;
mod user;
mod verify;

pub use self::commands::*;
