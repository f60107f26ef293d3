use std::time::Duration;

use async_trait::async_trait;

use crate::ports::unavailable::Result;

/// Lets one holder at a time, among all processes on the database, do a named piece of work.
#[async_trait]
pub trait LeaseProvider: Send + Sync {
    /// Waits up to `time_limit` for the lease; `None` if another still holds it. A lease is freed
    /// when dropped, at once when its process dies, and within seconds when its process is cut off.
    async fn acquire(&self, name: &str, time_limit: Duration) -> Result<Option<Box<dyn Lease>>>;
}

pub trait Lease: Send + Sync {
    /// False once another process may have taken over. Check it just before the guarded step.
    fn is_held(&self) -> bool;
}
