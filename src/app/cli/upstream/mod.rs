//! `doorward upstream`.

pub mod client_config;
mod command;
mod config_editor;
mod list;
mod login;
mod new_upstream;

pub use self::{command::*, config_editor::ConfigEditor, new_upstream::NewUpstream};
