//! Pure rules and types. No I/O, clock or randomness: those come in as arguments.

pub mod action;
pub mod activity;
pub mod address;
pub mod approval;
pub mod authorization;
pub mod caller;
pub mod classification;
pub mod connection;
pub mod cost;
pub mod credential;
pub mod decision;
pub mod digest;
pub mod docket;
pub mod execution;
#[cfg(test)]
pub mod fixtures;
pub mod flood;
pub mod fold;
#[cfg(test)]
pub mod fuzz;
pub mod id;
pub mod json;
pub mod jwt;
pub mod ledger;
pub mod name;
pub mod note;
pub mod oauth_server;
pub mod pass;
pub mod policy;
pub mod quota;
pub mod registry;
pub mod room;
pub mod roster;
pub mod round;
pub mod schema;
pub mod scope;
pub mod session;
pub mod sink;
#[cfg(test)]
mod stored_format;
pub mod time;
pub mod tool;
pub mod upstream;
pub mod user;
pub mod verdict;
pub mod visible;
pub mod workflow;
pub mod zone;

/// Input that a constructor refused. The text is written for whoever supplied it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    pub fn new(why: impl Into<String>) -> Self {
        Self(why.into())
    }
}
