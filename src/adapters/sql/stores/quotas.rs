//! Counting uses in a sliding window, at a cost that does not grow with their number.

use crate::adapters::sql::engine::{Query, SqlError, SqlSession};
use crate::domain::primitives::{TenantName, Time};
use crate::domain::tools::Quota;

/// A column of the counter's last row.
macro_rules! last {
    ($column:literal) => {
        concat!(
            "coalesce((SELECT ",
            $column,
            " FROM quota_totals WHERE connection = $1 AND counter = $2 ORDER BY at DESC, total DESC LIMIT 1), 0)"
        )
    };
}

macro_rules! used {
    () => {
        concat!(
            "coalesce(",
            last!("total"),
            " - (SELECT total - uses FROM quota_totals WHERE connection = $1 AND counter = $2 AND at > $3
                 ORDER BY at, total LIMIT 1), 0)"
        )
    };
}

pub fn used(quota: &Quota, now: Time) -> Query {
    about(concat!("SELECT ", used!()), quota, now)
}

/// Returns the statement that counts them, unless they would pass the limit. Times never go back, so
/// that they rise with the totals.
pub async fn add(
    session: &mut SqlSession,
    tenant: &TenantName,
    (quota, now): (&Quota, Time),
    uses: u32,
) -> Result<Query, SqlError> {
    let forget = "DELETE FROM quota_totals WHERE connection = $1 AND counter = $2 AND at <= $3";
    session.execute(about(forget, quota, now)).await?;
    let add = concat!(
        "INSERT INTO quota_totals (connection, counter, tenant, uses, total, at)
         SELECT $1, $2, $4, $5, $5 + ",
        last!("total"),
        ", CASE WHEN latest > $6 THEN latest ELSE $6 END FROM (SELECT ",
        last!("at"),
        " AS latest) AS counted WHERE $7 >= $5 + ",
        used!()
    );
    Ok(about(add, quota, now).bind(tenant).bind(uses).bind(now).bind(quota.limit))
}

fn about(sql: &'static str, quota: &Quota, now: Time) -> Query {
    Query::new(sql)
        .bind(quota.connection.to_string())
        .bind(quota.counter.as_str())
        .bind(now.minus(quota.window))
}
