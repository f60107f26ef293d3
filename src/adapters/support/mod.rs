//! Plumbing that several adapters share.

mod document_fetcher;
mod files;
mod http_client;
mod http_server;
mod open_connections;

pub use self::{
    document_fetcher::*, files::*, http_client::*, http_server::*, open_connections::*,
};
