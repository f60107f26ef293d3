use async_trait::async_trait;

use super::ledger_reader::row;
use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, over_rows};
use crate::domain::approvals::{Approval, Workflow};
use crate::domain::ledger::{LedgerRow, TERM_BLOCK};
use crate::domain::primitives::{ApprovalId, TenantName, WorkflowId};
use crate::ports::Result;
use crate::ports::store::PruningStore;

#[async_trait]
impl PruningStore for Database {
    async fn rows_to_delete(&self, tenant: &TenantName, limit: u32) -> Result<Vec<LedgerRow>> {
        let query = Query::new(
            "SELECT idx, line, hashes, call, event FROM ledger WHERE tenant = $1
               AND idx >= coalesce((SELECT next FROM pruned_hashes WHERE tenant = $1 ORDER BY start DESC LIMIT 1), 0)
               AND idx < (SELECT pruned_below FROM tenants WHERE name = $1)
             ORDER BY idx LIMIT $2",
        );
        Ok(self.reads.all(query.bind(tenant).bind(limit)).await?.into_iter().map(row).collect())
    }

    async fn delete_rows(
        &self,
        tenant: &TenantName,
        rows: &[LedgerRow],
        kept: &[u64],
    ) -> Result<()> {
        let (Some(first), Some(last)) = (rows.first(), rows.last()) else { return Ok(()) };
        let hashes = Vec::from_iter(rows.iter().flat_map(|row| &row.hashes).copied());
        let keep = Query::new(
            "INSERT INTO pruned_hashes (tenant, start, next, hashes) VALUES ($1, $2, $3, $4)",
        );
        let keep = keep.bind(tenant).bind(LedgerRow::place_of_hashes(first.index).start);
        let delete = over_rows!(
            "DELETE FROM ledger WHERE tenant = $1 AND idx BETWEEN $2 AND $3
               AND idx NOT IN (SELECT CAST(value->>0 AS BIGINT) FROM",
            "$4",
            ")"
        );
        let delete = delete.bind(tenant).bind(first.index).bind(last.index);
        let unlist =
            Query::new("DELETE FROM ledger_terms WHERE tenant = $1 AND block >= $2 AND block < $3");
        let unlist =
            unlist.bind(tenant).bind(first.index / TERM_BLOCK).bind((last.index + 1) / TERM_BLOCK);

        let mut session = self.writes.session().await?;
        session.begin().await?;
        session.execute(keep.bind(last.index + 1).bind(hashes)).await?;
        session.execute(delete.bind_json(&Vec::from_iter(kept.iter().map(|it| [it])))).await?;
        session.execute(unlist).await?;
        Ok(session.commit().await?)
    }

    async fn approvals_below(&self, tenant: &TenantName, id: ApprovalId) -> Result<Vec<Approval>> {
        let query = Query::new(
            "SELECT record FROM approvals WHERE tenant = $1 AND id < $2 ORDER BY id DESC LIMIT 100",
        );
        self.reads.records(query.bind(tenant).bind(id.to_string())).await
    }

    async fn delete_approvals(&self, tenant: &TenantName, ids: &[ApprovalId]) -> Result<()> {
        let mut session = self.writes.session().await?;
        session.begin().await?;
        // A caller knows whether its connection has any request.
        let reread = Query::new(
            "UPDATE tenants SET authority_version = authority_version + 1 WHERE name = $1",
        );
        session.execute(reread.bind(tenant)).await?;
        for id in ids {
            for sql in [
                "DELETE FROM approvals WHERE tenant = $1 AND id = $2",
                "DELETE FROM standing_approvals WHERE tenant = $1 AND id = $2",
                // Written so that no planner walks the tenant's whole ledger by its primary key.
                "DELETE FROM ledger WHERE call = $2 AND tenant || '' = $1
                   AND idx + 0 < (SELECT next FROM pruned_hashes WHERE tenant = $1 ORDER BY start DESC LIMIT 1)",
            ] {
                session.execute(Query::new(sql).bind(tenant).bind(id.to_string())).await?;
            }
        }
        Ok(session.commit().await?)
    }

    async fn workflows_below(&self, tenant: &TenantName, id: WorkflowId) -> Result<Vec<Workflow>> {
        let query = Query::new(
            "SELECT record FROM workflows WHERE tenant = $1 AND id < $2 ORDER BY id DESC LIMIT 20",
        );
        self.reads.records(query.bind(tenant).bind(id.to_string())).await
    }

    async fn delete_workflow(&self, tenant: &TenantName, workflow: &Workflow) -> Result<()> {
        let mut session = self.writes.session().await?;
        session.begin().await?;
        let delete =
            Query::new("DELETE FROM workflows WHERE tenant = $1 AND id = $2 AND revision = $3");
        let delete = delete.bind(tenant).bind(workflow.id.to_string()).bind(workflow.revision);
        if session.execute(delete).await? > 0 {
            for id in &workflow.proposals {
                let delete = Query::new("DELETE FROM proposals WHERE tenant = $1 AND id = $2");
                session.execute(delete.bind(tenant).bind(id.to_string())).await?;
            }
        }
        Ok(session.commit().await?)
    }
}
