use crate::ports::unavailable::Result;

/// A file of ledger lines, which appears whole or not at all.
pub trait LedgerArchive: Send {
    fn add(&mut self, line: &[u8]) -> Result<()>;

    /// Makes it durable under this name. A file that had the name is set aside.
    fn finish(self: Box<Self>, name: &str) -> Result<()>;
}
