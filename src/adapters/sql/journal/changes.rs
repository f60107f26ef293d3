//! The statement for each kind of change.

use super::{marks, oauth, standing_approvals};
use crate::adapters::sql::engine::{Query, SqlError, SqlSession};
use crate::adapters::sql::stores::quotas;
use crate::domain::approvals::{Approval, Proposal};
use crate::domain::primitives::{Digest, TenantName, UserName, to_text};
use crate::ports::store::{CallStateChange, Change, CommitError, Conflict};

/// Runs inside the writer's transaction, under the tenant's lock.
pub async fn apply(
    session: &mut SqlSession,
    tenant: &TenantName,
    change: &Change,
) -> Result<(), CommitError> {
    let query = match change {
        Change::Call(change) => prepare(session, tenant, change).await?,
        Change::Connection(connection) | Change::ProvisionConnection(connection) => Query::new(
            "INSERT INTO connections (tenant, id, credential, record, owner, name, person, zone, is_revoked)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (id) DO UPDATE
             SET credential = $3, record = $4, owner = $5, person = $7, zone = $8, is_revoked = $9
             WHERE connections.tenant = $1",
        )
        .bind(tenant)
        .bind(connection.id.to_string())
        .bind(&connection.credential)
        .bind_json(connection)
        .bind(connection.owner.as_ref().map(UserName::key))
        .bind(connection.name.key())
        .bind(connection.person().map(|person| person.key()))
        .bind(connection.zone.as_str())
        .bind(i64::from(connection.revoked_at.is_some())),
        Change::User(user) => Query::new(
            "INSERT INTO users (tenant, name, token, record, person) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (tenant, name) DO UPDATE SET token = $3, record = $4 WHERE users.person = $5",
        )
        .bind(tenant)
        .bind(user.name.key())
        .bind(user.token.map(|token| token.to_string()))
        .bind_json(user)
        .bind(user.principal().key()),
        Change::PersonLimits(person, limits) => Query::new(
            "INSERT INTO person_limits (tenant, person, record) VALUES ($1, $2, $3)
             ON CONFLICT (tenant, person) DO UPDATE SET record = $3",
        )
        .bind(tenant)
        .bind(person.key())
        .bind_json(limits),
        Change::Pins(upstream, pins) => {
            let record = to_text(pins);
            Query::new(
                "INSERT INTO pins (tenant, upstream, digest, record) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (tenant, upstream) DO UPDATE SET digest = $3, record = $4",
            )
            .bind(tenant)
            .bind(upstream.as_str())
            .bind(Digest::of(&record).to_string())
            .bind(record)
        }
        Change::OAuth(change) => oauth::prepare(session, tenant, change).await?,
        Change::Standing(added) => standing_approvals::add(session, tenant, added).await?,
        Change::Login(place, login) => Query::new(
            "INSERT INTO upstream_logins (tenant, upstream, account, binding, id, sealed)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (tenant, upstream, account) DO UPDATE SET binding = $4, id = $5, sealed = $6",
        )
        .bind(tenant)
        .bind(place.upstream.as_str())
        .bind(login.account.as_ref().map(UserName::key).unwrap_or_default())
        .bind(place.binding.to_string())
        .bind(login.id.to_string())
        .bind(login.sealed.clone()),
        Change::Logout(id) => {
            let query = Query::new("DELETE FROM upstream_logins WHERE tenant = $1 AND id = $2");
            query.bind(tenant).bind(id.to_string())
        }
        Change::Prune(below) => {
            let query = "UPDATE tenants SET pruned_below = $2 WHERE name = $1 AND pruned_below < $2";
            Query::new(query).bind(tenant).bind(*below)
        }
        Change::LiftMarks(connection) => marks::lift(tenant, *connection),
        Change::Policy(policy) => {
            let query = Query::new("UPDATE tenants SET policy = $2 WHERE name = $1");
            query.bind(tenant).bind(policy.to_string())
        }
    };
    match (session.execute(query).await?, change) {
        (
            0,
            Change::Call(
                CallStateChange::Use(..)
                | CallStateChange::UseStanding(..)
                | CallStateChange::Request { .. }
                | CallStateChange::Proposed { .. },
            ),
        ) => Err(Conflict::LimitReached.into()),
        (_, Change::Call(CallStateChange::RenewMarks(..))) => Ok(()),
        (0, _) => Err(Conflict::RecordChanged.into()),
        _ => Ok(()),
    }
}

/// Returns the statement that must change a row.
async fn prepare(
    session: &mut SqlSession,
    tenant: &TenantName,
    change: &CallStateChange,
) -> Result<Query, SqlError> {
    Ok(match change {
        CallStateChange::Request { request, max_pending, .. } => with_approval(
            "INSERT INTO approvals
               (tenant, id, revision, state, action, lapses_at, record, connection)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8
             WHERE (SELECT count(*) FROM approvals
                    WHERE connection = $8 AND state = 'pending' AND lapses_at > $9) < $10",
            tenant,
            request,
        )
        .bind(request.connection.to_string())
        .bind(request.requested_at)
        .bind(*max_pending),
        CallStateChange::Approval(approval) => with_approval(
            "UPDATE approvals SET revision = $3, state = $4, action = $5, lapses_at = $6, record = $7,
                 equivalent = $8
             WHERE tenant = $1 AND id = $2 AND revision = $3 - 1",
            tenant,
            approval,
        ).bind(approval.denied_equivalent().map(|digest| digest.to_string())),
        CallStateChange::Workflow(workflow) => Query::new(
            "INSERT INTO workflows AS stored (tenant, id, revision, record) VALUES ($1, $2, $3, $4)
             ON CONFLICT (id) DO UPDATE SET revision = $3, record = $4
             WHERE stored.tenant = $1 AND stored.revision = $3 - 1",
        )
        .bind(tenant)
        .bind(workflow.id.to_string())
        .bind(workflow.revision)
        .bind_json(workflow),
        CallStateChange::Proposed { proposal, connection, max_ready, now } => with_proposal(
            "INSERT INTO proposals (tenant, id, revision, lapses_at, record, connection, weight)
             SELECT $1, $2, $3, $4, $5, $6, $9
             WHERE (SELECT coalesce(sum(weight), 0) FROM proposals
                    WHERE lapses_at > $7 AND connection = $6) < $8",
            tenant,
            proposal,
        )
        .bind(connection.to_string())
        .bind(*now)
        .bind(proposal.expiry_due().map_or(u32::MAX, |_| *max_ready))
        .bind(proposal.weight()),
        CallStateChange::Proposal(proposal) => with_proposal(
            "UPDATE proposals SET revision = $3, lapses_at = $4, record = $5
             WHERE tenant = $1 AND id = $2 AND revision = $3 - 1",
            tenant,
            proposal,
        ),
        CallStateChange::UseStanding(id, now) => standing_approvals::count_uses(tenant, *id, *now, 1),
        CallStateChange::ReturnStandingUse(id) => standing_approvals::return_use(tenant, *id),
        CallStateChange::WithdrawStanding(withdrawn) => standing_approvals::withdraw(tenant, withdrawn),
        CallStateChange::SetMark(id, mark, lapse_at) => marks::set(tenant, *id, mark, *lapse_at),
        CallStateChange::RenewMarks(id, lapse_at) => marks::renew(tenant, *id, *lapse_at),
        CallStateChange::ExpireMarks(id, now) => marks::expire(tenant, *id, *now),
        CallStateChange::Use(quota, now) => quotas::add(session, tenant, (quota, *now), 1).await?,
    })
}

fn with_approval(sql: &'static str, tenant: &TenantName, approval: &Approval) -> Query {
    Query::new(sql)
        .bind(tenant)
        .bind(approval.id.to_string())
        .bind(approval.revision)
        .bind(approval.state.to_string())
        .bind(approval.blocks_new_request().then(|| approval.action_digest.to_string()))
        .bind(approval.expiry_due())
        .bind_json(approval)
}

fn with_proposal(sql: &'static str, tenant: &TenantName, proposal: &Proposal) -> Query {
    Query::new(sql)
        .bind(tenant)
        .bind(proposal.id.to_string())
        .bind(proposal.revision)
        .bind(proposal.expiry_due())
        .bind_json(proposal)
}
