//! Group commit. Each tenant has a queue and a writer, which commits whatever is queued at once:
//! there is no timer, so a lone call waits for nobody, and under load the batches grow by themselves.

mod append;
mod batched_uses;
mod changes;
mod group_commit;
mod marks;
mod oauth;
mod queue;
mod standing_approvals;
mod wal_eraser;
mod writer;

pub use self::{queue::*, wal_eraser::*};
