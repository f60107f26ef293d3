use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, from_column};
use crate::domain::primitives::{TenantName, Time};
use crate::ports::Result;
use crate::ports::store::{SsoLogin, SsoLoginStore};

fn about(sql: &'static str, tenant: &TenantName, login: &SsoLogin) -> Query {
    Query::new(sql).bind(tenant).bind(login.person.key()).bind(login.confirmed_at)
}

#[async_trait]
impl SsoLoginStore for Database {
    async fn save_sso_login(&self, tenant: &TenantName, login: &SsoLogin) -> Result<()> {
        let sql = "INSERT INTO sso_logins (tenant, person, confirmed_at, checked_at, sealed)
                   VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (tenant, person) DO UPDATE SET confirmed_at = $3, checked_at = $4, sealed = $5";
        let query = about(sql, tenant, login).bind(login.checked_at).bind(login.sealed.clone());
        Ok(self.writes.execute(query).await.map(drop)?)
    }

    async fn replace_sso_login(
        &self,
        tenant: &TenantName,
        old: &SsoLogin,
        new: Option<&SsoLogin>,
    ) -> Result<()> {
        let delete =
            "DELETE FROM sso_logins WHERE tenant = $1 AND person = $2 AND confirmed_at = $3";
        let update = "UPDATE sso_logins SET confirmed_at = $4, checked_at = $5, sealed = $6
                      WHERE tenant = $1 AND person = $2 AND confirmed_at = $3";
        let query = match new.cloned() {
            Some(new) => about(update, tenant, old)
                .bind(new.confirmed_at)
                .bind(new.checked_at)
                .bind(new.sealed),
            None => about(delete, tenant, old),
        };
        Ok(self.writes.execute(query).await.map(drop)?)
    }

    async fn tenants_with_sso_logins(&self) -> Result<Vec<TenantName>> {
        let query = Query::new("SELECT DISTINCT tenant FROM sso_logins");
        self.reads.all::<(String,)>(query).await?.iter().map(|(name,)| from_column(name)).collect()
    }

    async fn due_sso_logins(
        &self,
        tenant: &TenantName,
        checked: Time,
        confirmed: Time,
    ) -> Result<Vec<SsoLogin>> {
        let query = Query::new(
            "SELECT person, confirmed_at, checked_at, sealed FROM sso_logins
             WHERE tenant = $1 AND (checked_at <= $2 OR confirmed_at <= $3) ORDER BY checked_at",
        );
        let read = |(person, confirmed_at, checked_at, sealed): (String, i64, i64, Vec<u8>)| {
            let [confirmed_at, checked_at] = [confirmed_at, checked_at].map(Time::from_millis);
            Ok(SsoLogin { person: from_column(&person)?, confirmed_at, checked_at, sealed })
        };
        self.reads
            .all(query.bind(tenant).bind(checked).bind(confirmed))
            .await?
            .into_iter()
            .map(read)
            .collect()
    }
}
