use std::{collections::HashMap, str::FromStr};

use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, from_column, from_record};
use crate::domain::approvals::{Approval, Proposal, StandingApproval, Workflow};
use crate::domain::primitives::{
    ApprovalId, ConnectionId, Digest, Principal, ProposalId, TenantName, Time, WorkflowId,
};
use crate::ports::Result;
use crate::ports::store::ApprovalReader;

impl Database {
    async fn approval_ids(&self, query: Query) -> Result<Vec<ApprovalId>> {
        self.reads.all::<(String,)>(query).await?.iter().map(|(id,)| from_column(id)).collect()
    }

    async fn pairs<A: FromStr, B: FromStr>(&self, query: Query) -> Result<Vec<(A, B)>> {
        let rows: Vec<(String, String)> = self.reads.all(query).await?;
        rows.iter().map(|(first, second)| Ok((from_column(first)?, from_column(second)?))).collect()
    }
}

#[async_trait]
impl ApprovalReader for Database {
    async fn approval(&self, tenant: &TenantName, id: ApprovalId) -> Result<Option<Approval>> {
        let query = Query::new("SELECT record FROM approvals WHERE tenant = $1 AND id = $2");
        self.reads.record(query.bind(tenant).bind(id.to_string())).await
    }

    async fn requests_for(
        &self,
        tenant: &TenantName,
        action: &Digest,
        equivalent: &Digest,
    ) -> Result<Vec<Approval>> {
        let query = Query::new(
            "SELECT record FROM approvals WHERE tenant = $1 AND (action = $2 OR equivalent = $3)",
        );
        self.reads
            .inline()
            .records(query.bind(tenant).bind(action.to_string()).bind(equivalent.to_string()))
            .await
    }

    async fn count_pending(&self, connection: ConnectionId, now: Time) -> Result<u32> {
        let query = Query::new(
            "SELECT count(*) FROM approvals WHERE connection = $1 AND state = 'pending' AND lapses_at > $2",
        );
        self.reads.inline().count(query.bind(connection.to_string()).bind(now)).await
    }

    async fn count_all_pending(
        &self,
        tenant: &TenantName,
        person: Option<Principal>,
        now: Time,
    ) -> Result<u32> {
        let query = Query::new(
            "SELECT count(*) FROM approvals WHERE lapses_at > $2 AND tenant = $1 AND state = 'pending'",
        );
        self.reads.count(of_person(query.bind(tenant).bind(now), person)).await
    }

    async fn pending_by_tenant(&self, now: Time) -> Result<HashMap<TenantName, u32>> {
        let query = Query::new(
            "SELECT tenant, CAST(count(*) AS TEXT) FROM approvals
             WHERE lapses_at > $1 AND state = 'pending' GROUP BY tenant",
        );
        Ok(self.pairs(query.bind(now)).await?.into_iter().collect())
    }

    async fn open_requests(
        &self,
        tenant: &TenantName,
        person: Option<Principal>,
        now: Time,
    ) -> Result<Vec<ApprovalId>> {
        let query = Query::new(
            "SELECT id FROM approvals WHERE lapses_at > $2 AND tenant = $1 AND state IN ('pending', 'approved')",
        );
        let query = of_person(query.bind(tenant).bind(now), person);
        self.approval_ids(query.then("ORDER BY lapses_at")).await
    }

    async fn requests_by(&self, connection: ConnectionId, limit: u32) -> Result<Vec<ApprovalId>> {
        let query =
            Query::new("SELECT id FROM approvals WHERE connection = $1 ORDER BY id DESC LIMIT $2");
        self.approval_ids(query.bind(connection.to_string()).bind(limit)).await
    }

    async fn denials(&self, connection: ConnectionId, limit: u32) -> Result<Vec<Approval>> {
        let query = Query::new(
            "SELECT record FROM approvals WHERE connection = $1 AND state = 'denied'
             ORDER BY id DESC LIMIT $2",
        );
        self.reads.records(query.bind(connection.to_string()).bind(limit)).await
    }

    async fn standing(
        &self,
        tenant: &TenantName,
        connection: Option<ConnectionId>,
        now: Time,
    ) -> Result<Vec<StandingApproval>> {
        let query = Query::new(
            "SELECT record, used FROM standing_approvals
             WHERE tenant = $1 AND ends_at > $2 AND connection = coalesce($3, connection)
             ORDER BY ends_at",
        );
        let query = query.bind(tenant).bind(now).bind(connection.map(|id| id.to_string()));
        let counted = |(record, used): (String, i64)| {
            let mut standing: StandingApproval = from_record(&record)?;
            standing.used = used.try_into().unwrap_or(u32::MAX);
            Ok(standing)
        };
        self.reads.inline().all(query).await?.into_iter().map(counted).collect()
    }

    async fn expiring(&self, now: Time) -> Result<Vec<(TenantName, ApprovalId)>> {
        let query = "SELECT tenant, id FROM approvals WHERE lapses_at <= $1 ORDER BY lapses_at DESC LIMIT 500";
        self.pairs(Query::new(query).bind(now)).await
    }

    async fn expiring_proposals(&self, now: Time) -> Result<Vec<(TenantName, ProposalId)>> {
        let query = "SELECT tenant, id FROM proposals WHERE lapses_at <= $1 ORDER BY lapses_at DESC LIMIT 500";
        self.pairs(Query::new(query).bind(now)).await
    }

    async fn ready_weight(&self, connection: ConnectionId, now: Time) -> Result<u32> {
        let query = Query::new(
            "SELECT CAST(coalesce(sum(weight), 0) AS BIGINT) FROM proposals
             WHERE lapses_at > $2 AND connection = $1",
        );
        self.reads.count(query.bind(connection.to_string()).bind(now)).await
    }

    async fn ready_proposals(
        &self,
        tenant: &TenantName,
    ) -> Result<Vec<(ConnectionId, ProposalId)>> {
        let query = Query::new(
            "SELECT connection, id FROM proposals
             WHERE lapses_at IS NOT NULL AND tenant = $1 AND connection IS NOT NULL",
        );
        self.pairs(query.bind(tenant)).await
    }

    async fn workflow(&self, tenant: &TenantName, id: WorkflowId) -> Result<Option<Workflow>> {
        let query = Query::new("SELECT record FROM workflows WHERE tenant = $1 AND id = $2");
        self.reads.record(query.bind(tenant).bind(id.to_string())).await
    }

    async fn proposal(&self, tenant: &TenantName, id: ProposalId) -> Result<Option<Proposal>> {
        let query = Query::new("SELECT record FROM proposals WHERE tenant = $1 AND id = $2");
        self.reads.record(query.bind(tenant).bind(id.to_string())).await
    }
}

fn of_person(query: Query, person: Option<Principal>) -> Query {
    let own = "AND connection IN (SELECT id FROM connections WHERE tenant = $1 AND person = ?)";
    query.optionally(own, person.map(|it| it.key()))
}
