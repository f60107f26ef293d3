//! A tenant's append-only record: a hash chain and a Merkle tree over the same lines.

pub mod checkpoint;
pub mod entry;
pub mod examination;
pub mod filter;
pub mod gist;
pub mod head;
pub mod index_key;
pub mod receipt;
pub mod story;
#[cfg(test)]
mod tests;
pub mod tree;
pub mod verify;
