//! Where notes are kept.

#[cfg(test)]
mod contract;
mod folder;

pub use folder::FolderStore;
