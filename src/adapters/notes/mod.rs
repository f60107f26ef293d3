//! Where notes are kept.

#[cfg(test)]
mod contract;
mod folder;
pub mod gitea;

pub use folder::FolderStore;
