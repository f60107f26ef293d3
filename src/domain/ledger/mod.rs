//! A tenant's append-only record: a hash chain and a Merkle tree over the same lines.

mod activity;
mod admin_records;
mod call_records;
pub mod checkpoint;
mod entry;
mod entry_filter;
mod export_filter;
mod head;
mod key_rotation;
mod lookup_key;
mod merkle_tree;
mod parsed_line;
mod principal_filter;
mod pruning;
mod receipt;
mod receipt_approvals;
mod receipt_error;
mod receipt_summary;
mod start_line;
mod terms;
#[cfg(test)]
mod tests;
mod verify;
mod verify_chain;

pub use self::{
    activity::*, admin_records::*, call_records::*, checkpoint::*, entry::*, entry_filter::*,
    export_filter::*, head::*, key_rotation::*, lookup_key::*, merkle_tree::*, parsed_line::*,
    principal_filter::*, pruning::*, receipt::*, start_line::*, terms::*, verify::*,
    verify_chain::*,
};
