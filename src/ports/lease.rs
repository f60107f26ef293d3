use std::time::Duration;

use async_trait::async_trait;

use super::Unavailable;

/// Lets one holder at a time, among all processes on the database, do a named piece of work.
#[async_trait]
pub trait Leases: Send + Sync {
    /// Waits up to `patience` for the lease; `None` if another still holds it. A lease is freed
    /// when dropped, at once when its process dies, and within seconds when its process is cut off.
    async fn acquire(
        &self,
        name: &str,
        patience: Duration,
    ) -> Result<Option<Box<dyn Lease>>, Unavailable>;
}

pub trait Lease: Send + Sync {
    /// False once another process may have taken over. Check it just before the guarded step.
    fn is_held(&self) -> bool;
}
