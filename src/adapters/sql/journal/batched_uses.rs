//! Counting a batch's uses of one quota or standing approval in one statement, not in one each.

use super::standing_approvals;
use crate::adapters::sql::engine::{SqlError, SqlSession};
use crate::adapters::sql::stores::quotas;
use crate::domain::access::AuthorityVersion;
use crate::domain::primitives::{ApprovalId, TenantName, Time};
use crate::domain::tools::Quota;
use crate::ports::store::{CallStateChange, Change, Commit};

#[derive(PartialEq)]
enum Counter<'a> {
    Quota(&'a Quota),
    Standing(ApprovalId),
}

/// Returns for each commit whether its change is made. Uses that do not all fit are left to be taken
/// one by one, and so is a batch with any other change, in which order may matter.
pub async fn count(
    session: &mut SqlSession,
    tenant: &TenantName,
    version: AuthorityVersion,
    commits: &[Commit],
) -> Result<Vec<bool>, SqlError> {
    let mut is_counted = vec![false; commits.len()];
    let mut groups: Vec<(Counter, Time, Vec<usize>)> = Vec::new();
    for (place, commit) in commits.iter().enumerate() {
        let (counter, now) = match commit.changes.as_slice() {
            [] => continue,
            [Change::Call(CallStateChange::Use(quota, now))] => (Counter::Quota(quota), *now),
            [Change::Call(CallStateChange::UseStanding(id, now))] => (Counter::Standing(*id), *now),
            _ => return Ok(is_counted),
        };
        match groups.iter_mut().find(|(known, ..)| *known == counter) {
            _ if !commit.applies_at(version) => {}
            Some((_, latest, places)) => {
                *latest = now.max(*latest);
                places.push(place);
            }
            None => groups.push((counter, now, vec![place])),
        }
    }
    for (counter, now, places) in groups {
        let uses = places.len() as u32;
        let query = match counter {
            Counter::Quota(quota) => quotas::add(session, tenant, (quota, now), uses).await?,
            Counter::Standing(id) => standing_approvals::count_uses(tenant, id, now, uses),
        };
        if session.execute(query).await? > 0 {
            is_counted
                .iter_mut()
                .enumerate()
                .for_each(|(place, it)| *it |= places.contains(&place));
        }
    }
    Ok(is_counted)
}
