//! Flow control and secrets: what a connection was handed decides what it may send.

mod canary;
mod config;
mod fixture;
mod holds;
mod humans;
mod marks;
mod notes;
mod real_servers;
mod secrets;
