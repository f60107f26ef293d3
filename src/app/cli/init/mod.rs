//! `doorward init`.

mod command;
mod config_template;
mod connect_clients;
mod discovery;
mod notes;
mod questions;
mod servers;

pub use self::command::InitCommand;
