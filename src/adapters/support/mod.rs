//! Plumbing that several adapters share.

mod authorization_client;
mod console_links;
mod document_fetcher;
mod files;
mod http_client;
mod http_server;
mod open_sockets;
mod own_program;

pub use self::{
    console_links::*, document_fetcher::*, files::*, http_client::*, http_server::*,
    open_sockets::*, own_program::*,
};
