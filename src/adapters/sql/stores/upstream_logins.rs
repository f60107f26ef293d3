use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, from_column};
use crate::domain::primitives::{Digest, Time, UserName};
use crate::ports::Result;
use crate::ports::store::{LoginChoice, LoginPlace, LoginRequest, SealedLogin, UpstreamLoginStore};

const SUCCEEDED: &str = "ok";

#[async_trait]
impl UpstreamLoginStore for Database {
    async fn login(
        &self,
        place: &LoginPlace,
        choice: LoginChoice<'_>,
    ) -> Result<Option<SealedLogin>> {
        let (account, id) = match choice {
            LoginChoice::Of(user) => (Some(user.map(UserName::key).unwrap_or_default()), None),
            LoginChoice::WithId(id) => (None, Some(id.to_string())),
            LoginChoice::Any => (None, None),
        };
        let query = Query::new(
            "SELECT id, account, sealed FROM upstream_logins
             WHERE tenant = $1 AND upstream = $2 AND binding = $3
             AND account = coalesce($4, account) AND id = coalesce($5, id) ORDER BY account LIMIT 1",
        );
        let query =
            query.bind(&place.tenant).bind(place.upstream.as_str()).bind(place.binding.to_string());
        let found: Option<(String, String, Vec<u8>)> =
            self.reads.first(query.bind(account).bind(id)).await?;
        let Some((id, account, sealed)) = found else { return Ok(None) };
        let account = (!account.is_empty()).then(|| from_column(&account)).transpose()?;
        Ok(Some(SealedLogin { id: from_column(&id)?, account, sealed }))
    }

    async fn renew_login(&self, place: &LoginPlace, login: &SealedLogin) -> Result<()> {
        let query =
            Query::new("UPDATE upstream_logins SET sealed = $3 WHERE tenant = $1 AND id = $2");
        let query = query.bind(&place.tenant).bind(login.id.to_string()).bind(login.sealed.clone());
        Ok(self.writes.execute(query).await.map(drop)?)
    }

    async fn begin_login(&self, state: &Digest, request: &LoginRequest, now: Time) -> Result<()> {
        let expire = Query::new("DELETE FROM upstream_login_requests WHERE expires_at <= $1");
        self.writes.execute(expire.bind(now)).await?;
        let add = Query::new(
            "INSERT INTO upstream_login_requests (state, tenant, upstream, expires_at, sealed)
             VALUES ($1, $2, $3, $4, $5)",
        );
        let add = add.bind(state.to_string()).bind(&request.tenant).bind(request.upstream.as_str());
        Ok(self
            .writes
            .execute(add.bind(request.expires_at).bind(request.sealed.clone()))
            .await
            .map(drop)?)
    }

    async fn login_request(&self, state: &Digest, now: Time) -> Result<Option<LoginRequest>> {
        let query = Query::new(
            "SELECT tenant, upstream, expires_at, sealed, outcome FROM upstream_login_requests
             WHERE state = $1 AND expires_at > $2",
        );
        let found: Option<(String, String, i64, Vec<u8>, Option<String>)> =
            self.reads.first(query.bind(state.to_string()).bind(now)).await?;
        let Some((tenant, upstream, expires_at, sealed, outcome)) = found else { return Ok(None) };
        let outcome = outcome.filter(|it| !it.is_empty());
        Ok(Some(LoginRequest {
            tenant: from_column(&tenant)?,
            upstream: from_column(&upstream)?,
            expires_at: Time::from_millis(expires_at),
            sealed,
            outcome: outcome.map(|it| if it == SUCCEEDED { Ok(()) } else { Err(it) }),
        }))
    }

    async fn claim_login(&self, state: &Digest) -> Result<bool> {
        let query = Query::new(
            "UPDATE upstream_login_requests SET outcome = '' WHERE state = $1 AND outcome IS NULL",
        );
        Ok(self.writes.execute(query.bind(state.to_string())).await? > 0)
    }

    async fn end_login(&self, state: &Digest, fault: Option<&str>) -> Result<()> {
        let query = Query::new("UPDATE upstream_login_requests SET outcome = $2 WHERE state = $1");
        let query = query.bind(state.to_string()).bind(fault.unwrap_or(SUCCEEDED));
        Ok(self.writes.execute(query).await.map(drop)?)
    }
}
