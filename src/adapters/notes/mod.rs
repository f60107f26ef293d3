//! Where notes are kept.

#[cfg(test)]
mod contract;
pub mod folder;
pub mod gitea;
pub mod pdf;
