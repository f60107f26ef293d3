use async_trait::async_trait;

use crate::domain::sinks::SinkLine;
use crate::ports::unavailable::{Result, Unavailable};

/// Where one tenant's ledger is sent. Every wait is bounded, and no error holds a URL, a
/// credential or anything that the other side wrote.
#[async_trait]
pub trait Sink: Send + Sync {
    /// Waits until a batch would leave at once, so that what happens meanwhile can join it.
    async fn ready(&self) {}

    /// False while the little that it may still send is kept for approvals.
    fn has_spare_capacity(&self) -> bool {
        true
    }

    /// `Ok` means that all the lines are durably stored, in order. They may come again. The batch
    /// is never empty, and calls never overlap.
    async fn deliver(&self, lines: &[SinkLine]) -> Result<(), DeliveryError>;

    /// Tries the address and the credential, leaving no trace where the service allows that.
    async fn probe(&self) -> Result<()>;
}

#[derive(Debug)]
pub enum DeliveryError {
    /// The same batch is to be sent again. When in doubt, answer this.
    Later(Unavailable),
    /// The batch will never be accepted as it is. It is split, to find the lines at fault.
    Never(Unavailable),
}

impl From<Unavailable> for DeliveryError {
    fn from(cause: Unavailable) -> Self {
        Self::Later(cause)
    }
}
