//! The commands. Data goes to standard output, and everything else to standard error.

mod act_as_agent;
mod approval;
mod approval_text;
mod backup;
mod brain;
mod brain_transfer;
mod brain_undo;
mod call;
mod check;
mod client;
mod commands;
mod connect_upstreams;
mod connection;
mod connection_list;
mod db;
mod diff;
mod explain;
mod health;
mod init;
mod key;
mod ledger;
mod ledger_prune;
mod ledger_rotate_key;
mod ledger_verify;
mod options;
mod output;
mod password;
mod read_file;
mod receipt;
mod reload;
mod restore;
mod serve;
mod sink;
mod startup_banner;
mod stdio;
mod telemetry;
mod tenant;
#[cfg(test)]
mod tests;
mod tool;
mod upstream;
mod user;
mod user_list;

pub use self::commands::*;
