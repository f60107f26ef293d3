//! The built-in OAuth authorization server.

pub mod app;
mod by_hand;
mod consent;
mod documents;
mod official_clients;
mod real_clients;
mod registration;
mod requests;
mod tokens;
