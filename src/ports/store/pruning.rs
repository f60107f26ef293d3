use async_trait::async_trait;

use crate::domain::approvals::{Approval, Workflow};
use crate::domain::ledger::LedgerRow;
use crate::domain::primitives::{ApprovalId, TenantName, WorkflowId};
use crate::ports::unavailable::Result;

/// Deletes what is old. Each call is one small transaction.
#[async_trait]
pub trait PruningStore: Send + Sync {
    /// Up to `limit` of the pruned rows that are still stored whole, in order.
    async fn rows_to_delete(&self, tenant: &TenantName, limit: u32) -> Result<Vec<LedgerRow>>;

    /// Keeps the hashes of these rows, which must be the first to delete, and the rows at `kept`.
    async fn delete_rows(
        &self,
        tenant: &TenantName,
        rows: &[LedgerRow],
        kept: &[u64],
    ) -> Result<()>;

    /// A page of the requests with lower ids, highest first.
    async fn approvals_below(&self, tenant: &TenantName, id: ApprovalId) -> Result<Vec<Approval>>;

    /// With the rows that were kept for them. Every caller is then read again.
    async fn delete_approvals(&self, tenant: &TenantName, ids: &[ApprovalId]) -> Result<()>;

    /// A page of the workflows with lower ids, highest first.
    async fn workflows_below(&self, tenant: &TenantName, id: WorkflowId) -> Result<Vec<Workflow>>;

    /// With its proposals, unless it has changed since it was read.
    async fn delete_workflow(&self, tenant: &TenantName, workflow: &Workflow) -> Result<()>;
}
