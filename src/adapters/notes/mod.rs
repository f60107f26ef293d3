//! Where notes are kept.

#[cfg(test)]
pub mod contract;
pub mod folder;
pub mod gitea;
pub mod pdf;
