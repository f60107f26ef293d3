//! A tenant's append-only record: a hash chain and a Merkle tree over the same lines.

pub mod entry;
pub mod head;
pub mod verify;
